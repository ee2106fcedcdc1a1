// The library's threads, as far as they can be used with no Asio. Each starts on first use, and
// none holds up the exit of the process.
#pragma once

#include <holdfast/core/environment.hpp>
#include <holdfast/runtime/elastic_pool.hpp>

namespace holdfast::detail {

/// Runs plain functions away from their caller.
HOLDFAST_DECL elastic_pool& workers();

/// Runs user code that a timer sets off, such as stop callbacks, each on a thread of its own.
/// Apart from the workers, since being overloaded must not keep anything from stopping.
HOLDFAST_DECL void run_chore(job chore);

/// The timers of all that is not on an io_context. Their thread runs no user code, so nothing
/// delays a deadline.
HOLDFAST_DECL timer_queue& library_timers();

// What work uses when it has no executor of the caller's: those two, or virtual time's.
HOLDFAST_DECL timer_queue& background_timers(const environment& env);
HOLDFAST_DECL void background_chore(const environment& env, job chore);

}  // namespace holdfast::detail

#ifndef HOLDFAST_COMPILED
#include <holdfast/runtime/background.ipp>
#endif

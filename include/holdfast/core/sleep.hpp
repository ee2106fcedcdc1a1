// Sleeping in a task, on the surrounding clock.
#pragma once

#include <holdfast/core/context.hpp>
#include <holdfast/core/task.hpp>

namespace holdfast {

/// Waits for `span`, or until the surrounding context is stopped: then it gives false.
/// Even for no time at all, it lets other work on the executor run.
task<bool> try_sleep_for(time_span span);

/// Like `try_sleep_for`, but a stop throws the timeout or cancellation, as a `failure_error`.
task<void> sleep_for(time_span span);

}  // namespace holdfast

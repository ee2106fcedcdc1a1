// Work that a policy leaves behind: a call of its own, which starts where that policy stands.
#pragma once

#include <holdfast/core/context.hpp>
#include <holdfast/core/task.hpp>

namespace holdfast::detail {

/// Runs `work` later, on the executor of `ctx` and out of reach of its stop requests. It has the
/// call's key, values and lasting observers, and as much time as the tightest deadline first gave.
/// `drain` waits until `work` has been destroyed.
void start_background_call(context& ctx, std::function<task<void>(context&)> work);

}  // namespace holdfast::detail

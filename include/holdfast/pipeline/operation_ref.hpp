// An operation with its type erased: the adapters that start it, and box its value.
#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/core/any_task.hpp>
#include <holdfast/core/next.hpp>
#include <holdfast/core/operation.hpp>
#include <holdfast/runtime/awaitable_bridge.hpp>

namespace holdfast::detail {

/// What one attempt is made with, and where its outcome goes.
struct attempt_site {
  void* op;
  const operation_argument& argument;
  result_slot& slot;
};

using background_work = std::function<task<void>(context&, any_next)>;

/// Exactly one of the first four functions is set.
struct operation_kind {
  void (*call)(const attempt_site&) = nullptr;
  void (*start)(const attempt_site&, any_task& started) = nullptr;
  asio::awaitable<void> (*await)(awaitable_watcher&, const attempt_site&) = nullptr;
  /// For what stands where an operation would, and goes on in a way of its own.
  void (*go_on)(void* step, context&, any_task& started) = nullptr;

  /// With `go_on`: `any_next::leave_behind`, for the policy before `place`.
  bool (*go_behind)(void* step, context&, std::size_t place, background_work) = nullptr;

  const value_kind* owned = nullptr;  ///< Copies it. Null if it is borrowed.
  bool takes_token = false;
  bool takes_info = false;
};

/// For `await_at`. It names no operation, so that coroutine is compiled once for each `Awaited`.
template <class Awaited>
struct awaitable_site {
  asio::awaitable<Awaited> start() const { return make(*site); }
  void take(stored_t<Awaited>&& returned) const { site->slot.take(returned); }

  asio::awaitable<Awaited> (*make)(const attempt_site&);
  const attempt_site* site;
};

template <operation Op>
struct operation_adapter {
  using returned = returned_t<Op>;

  static returned invoke(const attempt_site& site) {
    return call_with(*static_cast<Op*>(site.op), site.argument);
  }

  static void call(const attempt_site& site) {
    if constexpr (std::is_void_v<returned>) {
      invoke(site);
      site.slot.take_nothing();
    } else {
      returned value = invoke(site);
      site.slot.take(value);
    }
  }

  static void start(const attempt_site& site, any_task& started) { started.hold(invoke(site)); }

  static asio::awaitable<void> await(awaitable_watcher& watcher, const attempt_site& site) {
    return await_at(watcher, awaitable_site<awaited_t<returned>>{&invoke, &site});
  }
};

template <operation Op>
inline constexpr operation_kind operation_kind_of = [] {
  operation_kind made{.takes_token = takes_token<Op>, .takes_info = takes_info<Op>};
  if constexpr (plain_function<Op>) made.call = &operation_adapter<Op>::call;
  if constexpr (is_task<returned_t<Op>>) made.start = &operation_adapter<Op>::start;
  if constexpr (is_awaitable<returned_t<Op>>) made.await = &operation_adapter<Op>::await;
  if constexpr (is_owned<Op>) made.owned = &kind_of<std::remove_const_t<Op>>;
  return made;
}();

struct operation_ref {
  template <operation Op>
  static operation_ref to(Op& op) noexcept {
    return {const_cast<void*>(static_cast<const void*>(std::addressof(op))),
            &operation_kind_of<Op>};
  }

  /// Empty for one that is borrowed.
  boxed_value copy() const {
    return kind->owned != nullptr ? boxed_value(*kind->owned, kind->owned->copy, op)
                                  : boxed_value();
  }

  void* op;
  const operation_kind* kind;
};

/// The lifetime rule, for a deadline that only run time knows of.
template <operation Op>
void require_stoppable(bool has_deadline) {
  if (!is_unstoppable<Op> || !has_deadline) return;
  refuse("an operation with captures, in a pipeline with a deadline, or with call_options.within,",
         "given a std::stop_token to obey, or owned(fn, args...)", "neither");
}

}  // namespace holdfast::detail

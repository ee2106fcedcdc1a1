// Lets concurrent calls with one key share one run of whatever is inside a policy.
#pragma once

#include <holdfast/base/mistakes.hpp>
#include <holdfast/core/next.hpp>
#include <holdfast/sync/inside_hold.hpp>

namespace holdfast {

namespace detail {

/// All of a `shared_run` that does not depend on the type of its value.
class any_shared_run : pinned {
 public:
  /// In place of `join`, for a call that need not wait: false if a run is in flight.
  bool try_lead();

  /// Whether the run has been invalidated or overtaken, so that it will store nothing.
  bool is_detached() const noexcept;

  /// Whether the leader may store its value: not if the run was invalidated, overtaken by a newer
  /// one, or stopped. If so, `invalidate` and `clear` wait for `finish`. `holds_thread` says that
  /// the write will not suspend.
  bool begin_write(bool holds_thread) noexcept;

 protected:
  any_shared_run(context& ctx, const std::type_info& purpose, const std::type_info& value);
  ~any_shared_run();

  /// The leader's outcome, or null for a call that must lead.
  task<result<const void*>> wait_for_leader(std::uint64_t mark);
  resource_hold& hold() const noexcept;
  run_member* member() const noexcept;
  /// Ends the run for newcomers, and says whether any joiner awaits its outcome.
  bool close() noexcept;
  int attempts_as_leader() const noexcept;
  void deliver(const std::shared_ptr<const void>& outcome, std::uint64_t latest_mark) noexcept;
  void leave() noexcept;

  context& ctx_;

 private:
  struct state;

  state* const state_;
};

}  // namespace detail

/// A local variable of a policy that declares `static constexpr bool shares_runs = true`:
/// `join`, and if that makes this call the leader, `lead` and then `finish`.
/// Calls share a run if they have the same pipeline, key, `T` and `Purpose`; for a `boxed_value`,
/// `T` is the type in the box. A leader that is stopped or destroyed hands over to the joiner with
/// the most time left, which runs its own operation.
template <class T, class Purpose>
class shared_run : public detail::any_shared_run {
 public:
  explicit shared_run(context& ctx)
      : any_shared_run(
            ctx, typeid(shared_run),
            std::same_as<T, boxed_value> ? *detail::inner::call(ctx).value_type : typeid(T)) {}

  /// The call's result if it joined a run, was stopped, or is reentrant. Nothing if it must lead.
  /// A call with `force_refresh` always leads. `mark` is for the leader's `finish`.
  task<std::optional<result<T>>> join(std::uint64_t mark = 0) {
    const result<const void*> given = co_await wait_for_leader(mark);
    if (!given) co_return given.error();
    if (*given == nullptr) co_return std::nullopt;
    const auto& shared = *static_cast<const result<T>*>(*given);
    detail::inner::call(ctx_).attempts += shared.attempts();
    co_return shared;
  }

  /// Awaits `next` as this run.
  template <class Next>
  task<result<T>> lead(Next next) {
    constexpr bool is_undeclared = requires { requires !Next::has_run_table; };
    static_cast<void>(
        mistake::report<mistake::when<is_undeclared, mistake::undeclared_shared_run<Next>>>);
    return detail::inside_hold<result<T>>(ctx_, hold(), member(), std::move(next));
  }

  /// Gives each joiner a copy of `outcome`, unless this call was stopped, and returns it.
  result<T> finish(result<T> outcome) {
    return finish(std::move(outcome), [] { return std::numeric_limits<std::uint64_t>::max(); });
  }

  /// The same for an outcome that may be too old for some. `latest_mark()` is asked once nobody
  /// else can join, and the joiners with a higher mark share a new run.
  template <std::invocable LatestMark>
  result<T> finish(result<T> outcome, LatestMark latest_mark) {
    if (!close()) return outcome;
    try {
      const auto shared = std::make_shared<result<T>>(outcome);
      shared->set_attempts(attempts_as_leader());
      deliver(shared, latest_mark());
    } catch (...) {
      leave();  // The value could not be copied: a joiner loads its own.
    }
    return outcome;
  }
};

/// Whether a policy further out in this call leads a shared run that `ctx` is inside.
inline bool leads_shared_run(const context& ctx) noexcept {
  return detail::inner::member(ctx) != nullptr;
}

/// Makes newcomers start a new run once the one that `ctx` is inside is `age` old.
void limit_shared_run(const context& ctx, time_span age) noexcept;

}  // namespace holdfast

// Lets concurrent calls with one key share one run of whatever is inside a policy.
#pragma once

#include <holdfast/base/mistakes.hpp>
#include <holdfast/core/next.hpp>
#include <holdfast/core/run_table.hpp>
#include <holdfast/sync/inside_hold.hpp>

#include <limits>

namespace holdfast {

namespace detail {

/// All of a shared_run but its purpose, so that it is compiled once for each `T`.
template <class T>
class run_of : pinned {
 public:
  run_of(context& ctx, const std::type_info& purpose)
      : ctx_(ctx),
        table_(table_of(ctx)),
        member_(ctx, {purpose,
                      std::same_as<T, boxed_value> ? *inner::call(ctx).value_type : typeid(T)}) {}

  ~run_of() {
    leader_watch_.reset();
    table_.leave(member_);
  }

  /// The call's result if it joined a run, was stopped, or is reentrant. Nothing if it must lead.
  /// A call with `force_refresh` always leads. `mark` is for the leader's `finish`.
  task<std::optional<result<T>>> join(std::uint64_t mark = 0) {
    using entry = run_table::entry;
    member_.mark = mark;
    if (ctx_.stop_requested()) co_return ctx_.stop_failure();
    const entry place = table_.enter(member_, ctx_.get_own<force_refresh>() == nullptr);
    if (place == entry::reentrant) co_return failure(errc::reentrant);
    if (place == entry::joins) {
      ctx_.emit(join_event{});
      const stop_watch watch(inner::scope(ctx_), member_.woken.setter());
      co_await member_.woken.wait();
      const bool is_stopped = ctx_.stop_requested();
      if (is_stopped) table_.leave(member_);
      if (member_.outcome) co_return take_outcome();
      if (is_stopped) co_return ctx_.stop_failure();
      if (table_.is_refused(member_)) co_return failure(errc::reentrant);
    }
    start_leading();
    co_return std::nullopt;
  }

  /// In place of `join`, for a call that need not wait: false if a run is in flight.
  bool try_lead() {
    if (!table_.try_lead(member_)) return false;
    start_leading();
    return true;
  }

  /// Awaits `next` as this run.
  template <class Next>
  task<result<T>> lead(Next next) {
    constexpr bool is_undeclared = requires { requires !Next::has_run_table; };
    static_cast<void>(
        mistake::report<mistake::when<is_undeclared, mistake::undeclared_shared_run<Next>>>);
    return inside_hold<result<T>>(ctx_, *member_.identity, &member_, std::move(next));
  }

  /// Whether the run has been invalidated or overtaken, so that it will store nothing.
  bool is_detached() const noexcept { return table_.is_detached(member_); }

  /// Whether the leader may store its value: not if the run was invalidated, overtaken by a newer
  /// one, or stopped. If so, `invalidate` and `clear` wait for `finish`. `holds_thread` says that
  /// the write will not suspend.
  bool begin_write(bool holds_thread) noexcept {
    const std::thread::id writer = holds_thread ? std::this_thread::get_id() : std::thread::id();
    return !ctx_.stop_requested() && table_.begin_write(member_, writer);
  }

  /// Gives each joiner a copy of `outcome`, unless this call was stopped, and returns it.
  result<T> finish(result<T> outcome) {
    return finish(std::move(outcome), [] { return std::numeric_limits<std::uint64_t>::max(); });
  }

  /// The same for an outcome that may be too old for some. `latest_mark()` is asked once nobody
  /// else can join, and the joiners with a higher mark share a new run.
  template <std::invocable LatestMark>
  result<T> finish(result<T> outcome, LatestMark latest_mark) {
    leader_watch_.reset();
    if (!table_.close(member_)) return outcome;
    try {
      const auto shared = std::make_shared<result<T>>(outcome);
      shared->set_attempts(ctx_.attempt() - 1 - attempts_before_);
      table_.deliver(member_, shared, latest_mark());
    } catch (...) {
      table_.leave(member_);  // The value could not be copied: a joiner loads its own.
    }
    return outcome;
  }

 private:
  // The compiler cannot tell if `lead` is given something that wraps the policy's `next`.
  static run_table& table_of(const context& ctx) {
    if (inner::call(ctx).runs.table == nullptr) {
      refuse("shares_runs", "true in a policy that uses shared_run", "not");
    }
    return *inner::call(ctx).runs.table;
  }

  void start_leading() {
    attempts_before_ = ctx_.attempt() - 1;
    leader_watch_.emplace(inner::scope(ctx_), callback::to<&run_of::stop_leading>(*this));
  }

  void stop_leading() noexcept { table_.stop_leading(member_); }

  result<T> take_outcome() {
    const auto& shared = *static_cast<const result<T>*>(member_.outcome.get());
    inner::call(ctx_).attempts += shared.attempts();
    return shared;
  }

  context& ctx_;
  run_table& table_;
  run_member member_;
  std::optional<stop_watch> leader_watch_;
  int attempts_before_ = 0;
};

}  // namespace detail

/// A local variable of a policy that declares `static constexpr bool shares_runs = true`:
/// `join`, and if that makes this call the leader, `lead` and then `finish`.
/// Calls share a run if they have the same pipeline, key, `T` and `Purpose`; for a `boxed_value`,
/// `T` is the type in the box. A leader that is stopped or destroyed hands over to the joiner with
/// the most time left, which runs its own operation.
template <class T, class Purpose>
class shared_run : public detail::run_of<T> {
 public:
  explicit shared_run(context& ctx) : detail::run_of<T>(ctx, typeid(shared_run)) {}
};

/// Whether a policy further out in this call leads a shared run that `ctx` is inside.
inline bool leads_shared_run(const context& ctx) noexcept {
  return detail::inner::member(ctx) != nullptr;
}

/// Makes newcomers start a new run once the one that `ctx` is inside is `age` old.
inline void limit_shared_run(const context& ctx, time_span age) noexcept {
  if (detail::inner::member(ctx) != nullptr)
    detail::inner::call(ctx).runs.table->limit_joining(*detail::inner::member(ctx), age);
}

}  // namespace holdfast

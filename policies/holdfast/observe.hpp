// Tells an observer of every event inside it, and then of the outcome.
#pragma once

#include <holdfast/core/policy.hpp>

namespace holdfast {

namespace detail {

template <class Returned, class Event>
std::remove_cvref_t<Event> event_taken_by(std::function<Returned(Event)>);

template <class Handler>
using event_of = decltype(event_taken_by(std::function(std::declval<Handler>())));

}  // namespace detail

/// An observer that gives each handler the events of its parameter's type.
template <class... Handlers>
  requires(policy_event<detail::event_of<Handlers>> && ...)
event_observer on_events(Handlers... handlers) {
  return [... handlers = std::move(handlers)](const any_event& event) {
    const auto offer = [&]<class Handler>(const Handler& handler) {
      if (const auto* typed = event.as<detail::event_of<Handler>>()) handler(*typed);
    };
    (offer(handlers), ...);
  };
}

struct observe_options {
  event_observer observer{};  ///< Required.

  /// Whether it is also told when the call and each attempt begin, and when an attempt ends.
  bool sees_scopes = false;
  detail::twin_witness witness{};
};

inline observe_options completed_from(observe_options given, const observe_options& in_force) {
  if (!given.observer) given.observer = in_force.observer;
  return given;
}

class observe {
 public:
  using options = observe_options;
  static constexpr bool follows_attempts = true;

  explicit observe(options given) : options_(checked(std::move(given))) {}

  void update(const options& given) { options_.update(given, checked); }
  options current_options() const { return options_.latest(); }

  void read_gauges(const gauge_reader& read) const {
    read({"calls_in_flight", "Calls that have begun and not ended.",
          static_cast<double>(*in_flight_)});
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    return options_.of(ctx).sees_scopes ? begin_and_watch(ctx, next) : watch(ctx, next);
  }

 private:
  struct counted {
    explicit counted(std::atomic<std::int64_t>& in) noexcept : count(in) {
      count.fetch_add(1, std::memory_order_relaxed);
    }
    ~counted() { count.fetch_sub(1, std::memory_order_relaxed); }

    std::atomic<std::int64_t>& count;
  };

  static options checked(options given) {
    require_set("observe_options.observer", given.observer);
    return given;
  }

  template <class Next>
  step<Next> begin_and_watch(context& ctx, Next next) const {
    context inside = ctx.child();
    added_values added(inside);
    inside.tell(options_.of(ctx).observer, call_begin_event{added.values()});
    co_return co_await watch(inside, next);
  }

  // It tells its own observer alone of the end: one further out has its own.
  template <class Next>
  step<Next> watch(context& ctx, Next next) const {
    const options& given = options_.of(ctx);
    const counted call(*in_flight_);
    context watched = ctx.child();
    const observation link(watched, given.observer, given.sees_scopes, true);
    const int first_attempt = ctx.attempt();
    const time_point start = ctx.now();
    result<value_t<Next>> outcome = co_await next(watched);
    if (ctx.has_own_deadline()) tell_if_late(ctx, given.observer, outcome);
    ctx.tell(given.observer, outcome_event{outcome ? nullptr : &outcome.error(), outcome.source(),
                                           ctx.attempt() - first_attempt, ctx.now() - start});
    co_return outcome;
  }

  // The call's own deadline is outside every observer, so no policy reports it.
  template <class T>
  static void tell_if_late(const context& ctx, const event_observer& observer, result<T>& outcome) {
    if (outcome) ctx.discard_if_late(outcome);
    if (outcome || !ctx.stop_requested() || outcome.error().code() != errc::total_timeout) return;
    ctx.tell(observer, timeout_event{errc::total_timeout, outcome.error().limit()});
  }

  live<options> options_;
  std::shared_ptr<std::atomic<std::int64_t>> in_flight_ =
      std::make_shared<std::atomic<std::int64_t>>();
};

}  // namespace holdfast

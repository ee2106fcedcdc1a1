#pragma once

#include <holdfast/observe.hpp>

namespace holdfast {

struct observe::watched_call : detail::pinned {
  watched_call(context& inside, const options& given, std::atomic<std::int64_t>& count)
      : in_flight(count),
        link(inside, given.observer, given.sees_scopes, true),
        first_attempt(inside.attempt()) {
    if (given.sees_scopes)
      inside.tell(given.observer, call_begin_event{added.emplace(inside).values()});
    in_flight.fetch_add(1, std::memory_order_relaxed);
    start = inside.now();
  }

  ~watched_call() { in_flight.fetch_sub(1, std::memory_order_relaxed); }

  std::atomic<std::int64_t>& in_flight;
  std::optional<added_values> added;
  const observation link;
  const int first_attempt;
  time_point start;
};

observe_options observe::checked(options given) {
  require_set("observe_options.observer", given.observer);
  return given;
}

observe::observe(const options& given)
    : options_(checked(given)), in_flight_(std::make_shared<std::atomic<std::int64_t>>()) {}

void observe::update(const options& given) { options_.update(given, checked); }

observe_options observe::current_options() const { return options_.latest(); }

void observe::read_gauges(const gauge_reader& read) const {
  read({"calls_in_flight", "Calls that have begun and not ended.",
        static_cast<double>(*in_flight_)});
}

void observe::enter(passage& call) const {
  call.keep<watched_call>(call.make_child(), options_.of(call.outer()), *in_flight_);
}

// It tells its own observer alone of the end: one further out has its own.
void observe::leave(passage& call, any_result& outcome) const {
  const context& ctx = call.inside();
  const event_observer& observer = options_.of(ctx).observer;
  if (ctx.has_own_deadline()) {  // That is outside every observer, so no policy reports it.
    if (outcome) ctx.discard_if_late(outcome);
    if (!outcome && ctx.stop_requested() && outcome.error().code() == errc::total_timeout) {
      ctx.tell(observer, timeout_event{errc::total_timeout, outcome.error().limit()});
    }
  }
  const watched_call& watched = call.kept<watched_call>();
  ctx.tell(observer,
           outcome_event{outcome ? nullptr : &outcome.error(), outcome.source(),
                         ctx.attempt() - watched.first_attempt, ctx.now() - watched.start});
}

}  // namespace holdfast

// Tells an observer of every event inside it, and then of the outcome.
#pragma once

#include <holdfast/kit/policy.hpp>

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
  detail::twin_witness witness{};
};

class observe {
 public:
  using options = observe_options;

  explicit observe(options given) : observer_(std::move(given.observer)) {
    require_set("observe_options.observer", observer_);
  }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    context watched = ctx.child();
    const observation link(watched, observer_);
    const int first_attempt = ctx.attempt();
    const time_point start = ctx.now();
    result<value_t<Next>> outcome = co_await next(watched);
    const outcome_event ended{outcome ? nullptr : &outcome.error(), outcome.source(),
                              ctx.attempt() - first_attempt, ctx.now() - start};
    call_hook(observer_, any_event(ended, ctx.key()));  // Not emitted: one further out has its own.
    co_return outcome;
  }

 private:
  event_observer observer_;
};

}  // namespace holdfast

// A named reader of a journal's events, as an actor that outlasts its failures.
#pragma once

#include <holdfast/actor.hpp>
#include <holdfast/actor/projector.hpp>

namespace holdfast {

struct projection_options {
  std::string name{};                                ///< In the journal, and of its actor.
  time_span delay = std::chrono::milliseconds(100);  ///< After a failure. Doubles, with jitter.
  time_span max_delay = std::chrono::seconds(5);
};

/// Refers to a projection's actor. Each call waits until the projection has taken in every event
/// that was committed before it, and gives the state then; or the failure that kept it from that.
template <class State>
class projection_ref : public actor_ref<reply<State>> {
 public:
  projection_ref() = default;
  explicit projection_ref(actor_ref<reply<State>> actor) noexcept
      : actor_ref<reply<State>>(std::move(actor)) {}

  task<result<State>> as_task(time_span timeout) const {
    return ask<State>(*this, std::identity(), timeout);
  }

  result<State> get(time_span timeout, const std::stop_token& stop = {}) const {
    return query<State>(*this, std::identity(), timeout, stop);
  }

  /// Completes with `void(result<State>)`.
  template <class Token = asio::use_awaitable_t<>>
  auto async_get(time_span timeout, Token&& token = {}) const {
    return async_query<State>(*this, std::identity(), timeout, std::forward<Token>(token));
  }
};

namespace detail {

struct read_on {};

template <class Projector, class State, class Step>
class projection_handler {
  using context_type = actor_context<reply<State>, read_on>;

 public:
  projection_handler(Step step, const projection_options& options)
      : step_(std::move(step)), first_delays_(options.delay, options.max_delay) {}

  task<void> operator()(Projector& reader, read_on, const context_type& ctx) {
    const auto read = [&] { return reader.read_on(step_); };
    const result<feed_page> page = co_await awaited_outcome_of(read);
    if (!page) co_return co_await back_off(ctx, page.error());
    delays_ = first_delays_;
    if (page->is_full) {
      send_after(ctx.self(), "next", {}, read_on{});
    } else {
      send_every(ctx.self(), "next", reader.poll(), read_on{});
    }
  }

  task<void> operator()(Projector& reader, const reply<State>& to, const context_type& ctx) {
    const auto read = [&] { return reader.catch_up(step_, [&] { return to.is_awaited(); }); };
    const result<void> caught_up = co_await awaited_outcome_of(read);
    if (caught_up) {
      if (to.is_awaited()) to(reader.state());
      co_return;
    }
    const context& task_context = co_await current_context();
    to(task_context.stop_requested() ? failure(errc::actor_stopped) : caught_up.error());
    co_await back_off(ctx, caught_up.error());
  }

 private:
  task<void> back_off(const context_type& ctx, const failure& error) {
    const context& task_context = co_await current_context();
    co_await report_unless_stopped(ctx, error);
    send_every(ctx.self(), "next", delays_.next(task_context.random()), read_on{});
  }

  Step step_;
  delay_schedule<exp_backoff, equal_jitter> first_delays_;
  delay_schedule<exp_backoff, equal_jitter> delays_ = first_delays_;
};

template <class State, feed_journal Journal, class Event, class Step>
projection_ref<State> start_projection(const actor_parent& parent, std::shared_ptr<Journal> events,
                                       const projection_options& options, event_feed<Event> feed,
                                       stored_t<State> initial, Step step) {
  using reader = projector<Journal, Event, State>;
  require_between("projection_options.delay", options.delay, std::chrono::microseconds(1), forever);
  require_between("projection_options.max_delay", options.max_delay, std::chrono::microseconds(1),
                  forever);
  auto start = [blank =
                    reader(std::move(events), options.name, std::move(feed), std::move(initial))](
                   const actor_context<reply<State>, read_on>& ctx) {
    send_after(ctx.self(), "next", {}, read_on{});
    return blank;
  };
  return projection_ref<State>(spawn<reply<State>, read_on>(
      parent, std::move(start), projection_handler<reader, State, Step>(std::move(step), options),
      {.name = options.name, .on_crash = [](const auto&...) { return directive::resume; }}));
}

template <class Fold, class State, class Event>
concept folds_into = requires(Fold& fold, State state, const recorded<Event>& event) {
  { fold(std::move(state), event) } -> std::same_as<State>;
};

template <class Handler, class Event>
concept takes_in =
    std::is_void_v<value_in_t<std::invoke_result_t<Handler&, const recorded<Event>&>>>;

}  // namespace detail

/// Folds each event into a state exactly once: `fold(State, const recorded<Event>&)` is pure, and
/// the state is saved in the journal together with the position.
template <feed_journal Journal, class Event, std::copyable State, class Fold>
projection_ref<State> spawn_projection(const actor_parent& parent, std::shared_ptr<Journal> events,
                                       const projection_options& options, event_feed<Event> feed,
                                       State initial, Fold fold) {
  using found = detail::first_mistake<
      mistake::when<!detail::folds_into<Fold, State, Event>,
                    mistake::not_a_projection<Fold, State>>,
      mistake::when<!encodable<State>, mistake::projection_without_codec<State>>>;
  if constexpr (mistake::report<found>) {
    return detail::start_projection<State>(parent, std::move(events), options, std::move(feed),
                                           std::move(initial), std::move(fold));
  }
  return {};
}

/// Gives each event to `handler(const recorded<Event>&)` at least once, in order. It may be a
/// coroutine. If it throws or returns a failure, it gets that event again after a delay.
template <feed_journal Journal, class Event, class Handler>
projection_ref<void> spawn_projection(const actor_parent& parent, std::shared_ptr<Journal> events,
                                      const projection_options& options, event_feed<Event> feed,
                                      Handler handler) {
  if constexpr (mistake::report<mistake::when<!detail::takes_in<Handler, Event>,
                                              mistake::not_a_projection<Handler, void>>>) {
    return detail::start_projection<void>(parent, std::move(events), options, std::move(feed), {},
                                          std::move(handler));
  }
  return {};
}

}  // namespace holdfast

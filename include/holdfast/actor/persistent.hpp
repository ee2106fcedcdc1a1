// An actor whose state is the fold of its events in a journal, and a query of that state.
#pragma once

#include <holdfast/actor/journal_writer.hpp>
#include <holdfast/per_process.hpp>
#include <holdfast/sync/permit_pool.hpp>

namespace holdfast {

namespace detail {

template <class Writer, class Handler>
struct persistent_handler : with_shortcuts {
  template <class Message, class Context>
  task<void> operator()(Writer& writer, Message& message, const Context& ctx) {
    return writer.obey(ctx, users, message);
  }

  static bool is_ready(const Writer& writer) noexcept { return !writer.is_behind(); }

  template <class Message>
    requires plain_reader<Handler, typename Writer::state_type, Message>
  void at_once(const Writer& writer, Message& message) {
    users(writer.state(), message);
  }

  Handler users;
};

inline supervisor supervising_journal(supervisor users) {
  return [users = std::move(users)](const any_value& message, const failure& error,
                                    const actor_context<>& ctx) {
    if (error.code() == errc::journal_corrupt || error.code() == errc::journal_incompatible) {
      return directive::stop;
    }
    if (users) return users(message, error, ctx);
    return error.code() == errc::journal_failed ? directive::resume : directive::stop;
  };
}

}  // namespace detail

/// Starts an actor that recovers its state from `events`, while its messages wait.
/// `handler(const State&, message)` may take the context too, and may be a coroutine. It returns an
/// `effect<State, Event>`, or nothing for a message that only reads.
template <class First, class... Rest, journal Journal, class State, class Event, class Handler>
actor_ref<First, Rest...> spawn_persistent(const actor_parent& parent,
                                           std::shared_ptr<Journal> events,
                                           event_source<State, Event> source, Handler handler,
                                           actor_options options = {}) {
  using reminders = std::conditional_t<detail::among<timer_due, First, Rest...>,
                                       detail::own_reminders, detail::no_reminders>;
  using writer = detail::journal_writer<Journal, State, Event, reminders>;
  using found =
      detail::first_mistake<detail::handler_mistake<effect<State, Event>, Handler,
                                                    std::tuple<const State>, First, Rest...>,
                            detail::timer_mistake<Journal, First, Rest...>>;
  if constexpr (mistake::report<found>) {
    options.on_crash = detail::supervising_journal(std::move(options.on_crash));
    options.after_stop = detail::showing_state<writer>(std::move(options.after_stop));
    // An outage must not use up the restarts, which would stop the actor for good.
    auto recover = [blank = writer(std::move(events), std::move(source), {}),
                    most_failures = options.restarts.limit, failures = 0](
                       const actor_context<First, Rest...>& self) mutable -> task<writer> {
      writer fresh = blank;
      const auto read = [&] { return fresh.recover(self); };
      const result<void> recovered = co_await detail::awaited_outcome_of(read);
      if (!recovered) {
        if (recovered.error().code() != errc::journal_failed || ++failures < most_failures) {
          recovered.value();
        }
        co_await detail::report_unless_stopped(self, recovered.error());
        fresh.put_off_recovery(self);
      }
      failures = 0;
      co_return fresh;
    };
    return spawn<First, Rest...>(
        parent, std::move(recover),
        detail::persistent_handler<writer, Handler>{{}, std::move(handler)}, std::move(options));
  }
  return {};
}

/// The same fold with no actor. It remembers the state, and each call reads only the events since.
/// Thread-safe, and a cheap handle. It never writes. It starts from the actor's snapshots only if
/// `snapshot_every` is set, so leave that zero for a fold of its own.
template <journal Journal, class State, class Event>
class persistent_query {
 public:
  persistent_query(std::shared_ptr<Journal> events, event_source<State, Event> source)
      : shared_(std::make_shared<shared>([events = std::move(events), source = std::move(source)] {
          return reader(events, source);
        })) {}

  task<result<State>> as_task() const { return detail::as_step(read(shared_)); }

  result<State> get(const std::stop_token& stop = {}) const { return sync_wait(as_task(), stop); }

  /// Completes with `void(result<State>)`.
  template <class Token = asio::use_awaitable_t<>>
  auto async_get(Token&& token = {}) const {
    return detail::initiate<detail::as_result>(as_task(), {}, std::forward<Token>(token));
  }

 private:
  struct reader {
    reader(std::shared_ptr<Journal> events, event_source<State, Event> source)
        : view(std::move(events), std::move(source)) {}

    detail::key_fold<Journal, State, Event> view;
    permit_pool one_reader{1};
  };

  using shared = per_process<reader>;

  static task<result<State>> read(std::shared_ptr<shared> owner) {
    reader* const self = &owner->get();
    const result<permit_pool::permit> turn = co_await self->one_reader.acquire();
    if (!turn) co_return turn.error();
    const std::function<void(const failure&)> ignore = [](const failure&) {};
    const auto catch_up = [&] {
      return self->view.follow(self->view.source().snapshot_every != 0, ignore);
    };
    const result<void> caught_up = co_await detail::awaited_outcome_of(catch_up);
    const context& ctx = co_await current_context();
    self->one_reader.record(!caught_up && ctx.stop_requested());
    if (!caught_up) co_return caught_up.error();
    co_return self->view.state();
  }

  std::shared_ptr<shared> shared_;
};

}  // namespace holdfast

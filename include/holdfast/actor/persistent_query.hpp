// The fold of a key's events, with no actor.
#pragma once

#include <holdfast/actor/key_fold.hpp>
#include <holdfast/per_process.hpp>
#include <holdfast/runtime/hosts.hpp>
#include <holdfast/sync/permit_pool.hpp>

namespace holdfast {

/// It remembers the state, and each call reads only the events since. Thread-safe, and a cheap
/// handle. It never writes. It starts from the actor's snapshots only if `snapshot_every` is set,
/// so leave that zero for a fold of its own.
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

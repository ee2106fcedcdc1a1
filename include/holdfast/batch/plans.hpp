// The orders in which a batch can run: in groups, or in rounds of retries.
#pragma once

#include <holdfast/batch/runner.hpp>
#include <holdfast/core/retry_options.hpp>
#include <holdfast/delay_schedule.hpp>

#include <numeric>

namespace holdfast {

struct batch_options {
  std::size_t size = 0;  ///< Required.
  time_span pause{};     ///< From the end of one group to the start of the next.
};

namespace detail {

inline std::vector<std::size_t> first_indices(std::size_t count) {
  std::vector<std::size_t> indices(count);
  std::iota(indices.begin(), indices.end(), std::size_t{0});
  return indices;
}

class in_groups {
 public:
  /// All in one.
  in_groups() = default;

  explicit in_groups(const batch_options& given) : options_(given) {
    require_positive("batch_options.size", given.size);
    require_not_negative("batch_options.pause", given.pause);
  }

  template <class T>
  task<void> operator()(batch_runner<T>& batch) const {
    const context& ctx = co_await current_context();
    const std::vector<std::size_t> all = first_indices(batch.board->states.size());
    for (std::span rest(all); !rest.empty();) {
      const std::size_t count =
          ctx.stop_requested() ? rest.size() : std::min(options_.size, rest.size());
      co_await batch.run_round(rest.first(count), 1, false);
      batch.board->end_round();
      rest = rest.subspan(count);
      if (!rest.empty()) co_await try_sleep_for(options_.pause);
    }
  }

 private:
  batch_options options_{std::numeric_limits<std::size_t>::max()};
};

template <backoff Backoff, jitter Jitter>
class in_rounds {
 public:
  explicit in_rounds(const retry_options& given) : options_(checked(given)) {}

  template <class T>
  task<void> operator()(batch_runner<T>& batch) const {
    const context& ctx = co_await current_context();
    batch_board<T>& board = *batch.board;
    delay_schedule<Backoff, Jitter> schedule(options_.delay, options_.max_delay);
    std::vector<std::size_t> open = first_indices(board.states.size());
    for (int attempt = 1; !open.empty(); ++attempt) {
      const std::size_t successes_before = board.successes();
      co_await batch.run_round(open, attempt, true);
      for (std::size_t n = board.successes(); options_.budget && n != successes_before; --n)
        options_.budget->record_success();
      time_span delay = schedule.next(ctx.random());
      std::erase_if(open, [&](std::size_t index) {
        const std::optional<failure> error = board.open_failure(index);
        if (!error) return true;
        const std::optional<time_span> floor =
            board.consult([&] { return least_delay(options_, ctx, *error, attempt); });
        if (!floor) board.settle(index);
        delay = std::max(delay, floor.value_or(delay));
        return !floor;
      });
      if (options_.give_up_early && delay >= ctx.remaining()) {
        for (const std::size_t index : std::exchange(open, {})) board.settle(index);
      }
      board.end_round();
      if (!open.empty()) co_await board.pause(ctx, delay);
    }
  }

 private:
  retry_options options_;
};

template <class Plan, class T>
concept batch_plan = std::is_invocable_r_v<task<void>, const Plan&, batch_runner<T>&>;

template <class T, batch_plan<T> Plan>
task<void> carry_out(runner_ptr<T> batch, Plan plan) {
  context& ctx = co_await current_context();
  options_scope scope(ctx, batch->board->settings.call);
  task<void> work = run_in(scope.inside(), plan(*batch));
  co_await std::move(work);
  batch->board->finish();
}

template <class T, batch_plan<T> Plan>
task<std::vector<result<T>>> all_results(runner_ptr<T> batch, Plan plan) {
  const std::shared_ptr<batch_board<T>> board = batch->board;
  task<void> work = carry_out(std::move(batch), std::move(plan));
  co_await std::move(work);
  co_return std::move(board->results);
}

}  // namespace detail
}  // namespace holdfast

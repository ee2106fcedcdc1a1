// One batch of each kind, with a window, a stop, and a handle that may be dropped.
#include <holdfast/batch.hpp>

#include "world.hpp"

namespace {

class batch_scenario {
 public:
  explicit batch_scenario(world& sim) : sim_(sim), window_(1 + sim.below(6)) {
    items_.resize(static_cast<std::size_t>(sim.below(10)));
    if (sim.one_in(3)) {
      sim.after(sim.up_to(40), [this] {
        sim_.note("stop");
        stop_.request_stop();
        due_ = std::min(due_, sim_.now());
      });
    }
    start(sim.below(5));
  }

  void run() {
    const bool has_ended = sim_.run([this] {
      sim_.check(running_ <= window_, "the window was passed");
      sim_.check(completions_ != 0 || sim_.now() <= due_,
                 "a batch went on past its deadline or stop");
      sim_.check(!has_left_ || running_ == 0, "a borrowed operation outlived its batch");
    });
    sim_.check(running_ == 0, "an operation is left");
    if (!has_ended) return;
    sim_.check(completions_ == 1, "a batch did not complete exactly once");
    for (const item& each : items_)
      sim_.check(each.results == 1 || has_dropped_, "a result was lost or doubled");
  }

 private:
  struct item {
    int attempts = 0;
    int results = 0;
    bool has_succeeded = false;
  };

  void start(int kind) {
    sim_.note("batch", kind, window_);
    const auto run_one = [](batch_scenario* self, int index) { return self->perform(index); };
    std::vector<std::function<task<result<int>>()>> ops;
    std::vector<decltype(owned(run_one, this, 0))> owned_ops;  // For those that return early.
    for (int index = 0; index < std::ssize(items_); ++index) {
      ops.emplace_back([this, index] { return perform(index); });
      owned_ops.push_back(owned(run_one, this, index));
    }
    const settle_options limit{static_cast<std::size_t>(window_)};
    const environment& env = sim_.env();
    const std::stop_token stop = stop_.get_token();
    const auto whole =
        sim_.then([this](const std::vector<result<int>>& results) { take_whole(results); });
    const auto part =
        sim_.then([this](partial_results<int> early) { take_part(std::move(early)); });
    const time_span pause = sim_.up_to(12);
    if (kind >= 3) most_attempts_ = 1 + sim_.below(4);
    const retry_options retries{most_attempts_, pause};
    if (kind == 2) due_ = sim_.now() + pause;

    if (kind == 0) async_settle_all(ops, limit, env, stop, whole);
    if (kind == 1) async_in_batches(ops, {limit.max_concurrent, pause}, env, stop, whole);
    if (kind == 2) async_race_deadline(owned_ops, pause, limit, env, stop, part);
    if (kind == 3) async_retry_all(ops, retries, limit, env, stop, whole);
    if (kind == 4) async_retry_all_in_background(owned_ops, retries, limit, env, stop, part);
  }

  task<result<int>> perform(int index) {
    item& self = items_.at(static_cast<std::size_t>(index));
    sim_.note("attempt", index);
    sim_.check(!stop_.stop_requested() && !has_left_ && !has_dropped_,
               "an attempt started after its stop");
    sim_.check(!self.has_succeeded && ++self.attempts <= most_attempts_,
               "there were too many attempts");
    const counted runs(running_);
    if (!sim_.one_in(4)) co_await sleep_for(sim_.up_to(10));
    if (sim_.one_in(2)) co_return failure(errc::operation_failed);
    self.has_succeeded = true;
    co_return index;
  }

  void take(std::size_t index, const result<int>& outcome) {
    item& self = items_.at(index);
    sim_.note("result", int(index), int{outcome.ok()});
    ++self.results;
    sim_.check(!outcome || (self.has_succeeded && *outcome == int(index)),
               "a result is out of place");
    if (stop_.stop_requested()) return;
    sim_.check(outcome.attempts() == self.attempts, "the attempts are miscounted");
    sim_.check(outcome.ok() || (!self.has_succeeded && self.attempts == most_attempts_),
               "an operation was given up early");
  }

  void take_whole(const std::vector<result<int>>& results) {
    ++completions_;
    has_left_ = true;
    for (std::size_t index = 0; index < results.size(); ++index) take(index, results[index]);
  }

  void take_part(partial_results<int> early) {
    ++completions_;
    const std::vector<std::size_t> open = early.rest.indices();
    for (std::size_t index = 0; index < early.results.size(); ++index) {
      if (std::ranges::count(open, index) == 0) take(index, early.results[index]);
    }
    const auto rest = std::make_shared<pending<int>>(std::move(early.rest));
    if (sim_.one_in(3)) {
      sim_.after(sim_.up_to(10), [this, rest] {
        sim_.note("drop");
        *rest = {};
        has_dropped_ = true;
      });
      return;
    }
    rest->async_wait(sim_.then([this, rest](const std::vector<indexed<result<int>>>& late) {
      for (const auto& [index, outcome] : late) take(index, outcome);
    }));
  }

  world& sim_;
  const int window_;
  std::vector<item> items_;
  std::stop_source stop_;
  time_point due_ = time_point::max();
  int most_attempts_ = 1;
  int running_ = 0;
  int completions_ = 0;
  bool has_dropped_ = false;
  bool has_left_ = false;
};

}  // namespace

void simulate_batch(world& sim) { batch_scenario(sim).run(); }

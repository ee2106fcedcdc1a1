// Retries through an upstream's overload and recovery, from ten front ends.
#pragma once

#include <deque>

#include "load.hpp"
#include "study.hpp"

namespace outages {

/// It serves 800 requests a second in order, but only 100 during the fault. It queues up to 1,500,
/// serves them even if their callers have gone, and fails 2% at any time. A request is given up
/// after 1 s.
class queueing_upstream {
 public:
  explicit queueing_upstream(timeline& seen) : seen_(seen) {}

  task<result<void>> request() {
    const context& ctx = co_await current_context();
    seen_.requests.add(ctx.now());
    while (!answers_.empty() && answers_.front() <= ctx.now()) answers_.pop_front();

    time_span wait = 1ms;
    const bool has_room = answers_.size() < 1500;
    if (has_room) {
      const time_point start = answers_.empty() ? ctx.now() : answers_.back();
      const bool is_ill = seen_.fault.holds(second_of(start));
      wait = answers_.emplace_back(start + (is_ill ? 10'000us : 1250us)) - ctx.now();
    }
    co_await try_sleep_for(std::min<time_span>(wait, 1s));
    if (wait > 1s) co_return failure(errc::timeout);
    if (!has_room || ctx.random().fraction() < 0.02) co_return failure(errc::operation_failed);
    co_return result<void>::success();
  }

 private:
  timeline& seen_;
  std::deque<time_point> answers_;
};

template <std::invocable<environment> MakePipeline>
timeline through_front_ends(std::string name, MakePipeline make) {
  timeline seen{.name = std::move(name), .fault = {10, 20}};
  queueing_upstream server(seen);
  testing::virtual_time clock;
  std::vector<decltype(make(clock.env()))> apis;
  std::generate_n(std::back_inserter(apis), 10, [&] { return make(clock.env()); });
  offer_load(clock, seen, [&](std::size_t client, auto done) {
    apis[client % apis.size()].async_run([&server] { return server.request(); }, done);
  });
  return seen;
}

inline study retry_storm() {
  const auto none = [](const environment& env) { return pipeline<>(env); };
  const auto naive = [](const environment& env) {
    return pipeline<retry<constant_backoff, no_jitter>>{
        retry_options{.attempts = 4, .delay = 100ms}, env};
  };
  const auto careful = [](const environment& env) {
    return pipeline<retry<exp_backoff, full_jitter>, circuit_breaker>{
        retry_options{.attempts = 4, .delay = 100ms, .budget = std::make_shared<retry_budget>()},
        circuit_breaker_options{.window = 2s, .open_for = 1s}, env};
  };
  const auto mean = [](const timeline& run) { return figure(run.request_rate(whole_run), 0); };
  const auto peak = [](const timeline& run) { return figure(run.requests.peak(), 0); };
  const panel load{"Requests to the upstream, each second", 4000, 1000, &timeline::request_rate};
  return {
      .title = "A retry storm",
      .runs = {through_front_ends("no policies", none), through_front_ends("naive retries", naive),
               through_front_ends("jitter, budget, breaker", careful)},
      .columns = {successes_column("successes", whole_run),
                  {"requests/s", 12, mean},
                  {"peak", 8, peak},
                  recovery_column()},
      .panels = {successes_panel(), load}};
}

}  // namespace outages

// An upstream that loses seven eighths of its capacity, behind fixed limits and an adaptive one.
#pragma once

#include <queue>

#include "load.hpp"
#include "study.hpp"

namespace outages {

/// It takes about 50 ms for a request, and slows in proportion beyond its capacity. It finishes a
/// request even if the caller has gone.
class shrinking_upstream {
 public:
  static constexpr period fault{10, 30};
  static constexpr int usual_capacity = 40;
  static constexpr int least_capacity = 5;

  task<void> request() {
    const context& ctx = co_await current_context();
    while (!ends_.empty() && ends_.top() <= ctx.now()) ends_.pop();
    const int capacity = fault.holds(second_of(ctx.now())) ? least_capacity : usual_capacity;
    const int running = static_cast<int>(ends_.size()) + 1;
    const time_span wait = around(50ms, ctx) * std::max(running, capacity) / capacity;
    ends_.push(ctx.now() + wait);
    co_await sleep_for(wait);
  }

 private:
  std::priority_queue<time_point, std::vector<time_point>, std::greater<>> ends_;
};

template <class Limit, class Options>
timeline behind_limit(std::string name, Options options) {
  timeline seen{std::move(name), shrinking_upstream::fault};
  shrinking_upstream server;
  testing::virtual_time clock;
  const pipeline<Limit, timeout> api{options, timeout_options{.after = 1s}, clock.env()};
  offer_load(clock, seen, [&](std::size_t, auto done) {
    api.async_run([&server] { return server.request(); }, done);
  });
  return seen;
}

inline study shrinking_capacity() {
  // Each baseline knows one of the two capacities exactly, which is the best that a guess can do.
  const auto fixed = [](int permits) {
    return behind_limit<bulkhead>("bulkhead of " + std::to_string(permits),
                                  bulkhead_options{.max_concurrent = permits});
  };
  // The halves of the fault, since the adaptive limit spends much of the first on finding its size.
  constexpr period early{10, 20};
  constexpr period late{20, 30};
  return {
      .title = "A shrinking upstream",
      .runs = {fixed(shrinking_upstream::least_capacity), fixed(shrinking_upstream::usual_capacity),
               behind_limit<adaptive_limit>("adaptive_limit", adaptive_limit_options{})},
      .columns = {successes_column("successes", whole_run), successes_column("10-20 s", early),
                  latency_column(99, early), successes_column("20-30 s", late),
                  latency_column(99, late), recovery_column()},
      .panels = {successes_panel(), tail_panel(1000, 250)}};
}

}  // namespace outages

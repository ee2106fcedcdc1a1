// What the tests of the building blocks share: tasks on virtual time, and a policy made of a
// function.
#pragma once

#include "support/rig.hpp"

/// The rest of a pipeline whose operation gives an `int`.
using int_next = std::function<task<result<int>>(context&)>;

/// Its options are its body, so that one compiled pipeline serves every test.
struct scripted_policy {
  using options = std::function<task<result<int>>(context&, int_next)>;
  static constexpr bool shares_runs = true;

  explicit scripted_policy(options given) : body(std::move(given)) {}

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    return body(ctx, next);
  }

  options body;
};

struct scripted_rig : rig {
  using scripted = pipeline<total_timeout, scripted_policy, timeout>;

  scripted with_policy(const scripted_policy::options& body, time_span total = forever,
                       time_span each = forever) const {
    return {total_timeout_options{total}, body, timeout_options{each}, clock.env()};
  }

  /// Runs `body` as a call, until it waits.
  caller& start_task(const std::function<task<int>(context&)>& body, time_span total = forever) {
    const auto policy = [body](context& ctx, int_next) -> task<result<int>> {
      co_return co_await body(ctx);
    };
    return start(with_policy(policy, total), "k", never_called);
  }

  const caller& finish(const caller& started) {
    clock.run();
    return started;  // NOLINT(bugprone-return-const-ref-from-parameter): the rig keeps its callers.
  }

  /// Takes `span` unless it is stopped, and counts itself as running meanwhile.
  task<int> busy(time_span span, int value = 0) {
    const std::unique_ptr<int, void (*)(int*)> counted(&++running, [](int* count) { --*count; });
    co_await sleep_for(span);
    co_return value;
  }

  static task<int> throws_after(time_span span, const char* text = "thrown") {
    if (span > 0ms) co_await sleep_for(span);
    throw std::runtime_error(text);
  }

  int running = 0;
};

// What the tests share: virtual time, calls in flight, and scripted operations.
#pragma once

#include <holdfast/holdfast.hpp>
#include <holdfast/testing/contract.hpp>

#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/test/unit_test.hpp>

#include <deque>

using namespace holdfast;
using namespace std::chrono_literals;

using five_policies = pipeline<total_timeout, cache<LruStore>, dedupe, retry<>, timeout>;
using steady_retry = retry<constant_backoff, no_jitter>;

/// One type for most operations, so that the library is compiled for few.
using int_task = std::function<task<int>(const call_info&)>;

inline task<int> never_called(const call_info&) { throw std::logic_error("must not be called"); }

template <class T>
bool failed_with(const result<T>& outcome, std::error_code code) {
  return !outcome && outcome.error().code() == code;
}

/// Whether `action` throws std::invalid_argument with `words` in its message.
inline bool refuses(const std::function<void()>& action, std::string_view words) {
  try {
    action();
  } catch (const std::invalid_argument& error) {
    return std::string_view(error.what()).find(words) != std::string_view::npos;
  }
  return false;
}

/// What a contract suite complains of, if anything.
inline std::string broken_law(const std::function<void()>& check) {
  try {
    check();
  } catch (const testing::broken_contract& error) {
    return error.what();
  }
  return "";
}

inline double in_ms(std::chrono::nanoseconds span) {
  return std::chrono::duration<double, std::milli>(span).count();
}

/// A call that was started on virtual time.
struct caller {
  std::stop_source stop;
  std::optional<result<int>> outcome;
  double ended_at_ms = -1;

  int value() const { return outcome.value().value(); }
  bool failed_with(std::error_code code) const { return outcome && ::failed_with(*outcome, code); }
};

struct rig {
  /// An operation that takes `span`, obeys stop, and gives `value`.
  int_task taking(time_span span, int value) {
    return [this, span, value](const call_info&) -> task<int> {
      ++calls;
      co_await sleep_for(span);
      co_return value;
    };
  }

  /// An operation that takes `span` and throws "failure N", where N is its attempt.
  int_task failing(time_span span = 0ms) {
    return [this, span](const call_info& info) -> task<int> {
      ++calls;
      if (span > 0ms) co_await sleep_for(span);
      throw std::runtime_error("failure " + std::to_string(info.attempt()));
    };
  }

  /// Starts an async call, and runs it until it waits.
  template <class Pipeline>
  caller& start(const Pipeline& api, std::string_view key, const int_task& op) {
    caller& started = callers.emplace_back();
    api.async_run(key, op, started.stop.get_token(), into(started));
    clock.advance(0ms);
    return started;
  }

  asio::executor_binder<std::function<void(result<int>)>, asio::any_io_executor> into(caller& who) {
    return {asio::executor_arg, clock.get_executor(), [this, &who](result<int> outcome) {
              who.outcome = std::move(outcome);
              who.ended_at_ms = now_ms();
            }};
  }

  void cancel(caller& who) {
    who.stop.request_stop();
    clock.advance(0ms);
  }

  /// Runs a coroutine to its end, and rethrows what it throws.
  void run(asio::awaitable<void> body) {
    bool has_ended = false;
    asio::co_spawn(clock.get_executor(), std::move(body), [&](const std::exception_ptr& thrown) {
      has_ended = true;
      if (thrown) std::rethrow_exception(thrown);
    });
    clock.run();
    BOOST_REQUIRE(has_ended);
  }

  five_policies five(time_span total = 10s, time_span each = 5s) const {
    return {total_timeout_options{.after = total}, cache_options{.ttl = 1min},
            timeout_options{.after = each}, clock.env()};
  }

  double now_ms() const { return in_ms(clock.elapsed()); }

  std::deque<caller> callers;
  int calls = 0;
  testing::virtual_time clock;
};

#include <holdfast/subscription.hpp>

#include <random>

#include "support/rig.hpp"

namespace {

using changes = std::vector<update<int, std::string>>;

struct subscription_rig : rig {
  /// "1a 2-" sets 1 and removes 2.
  static changes parsed(const std::string& text) {
    changes batch;
    std::istringstream words(text);
    int key = 0;
    for (std::string value; words >> key >> value;) {
      batch.push_back({key, value == "-" ? std::nullopt : std::optional(value)});
    }
    return batch;
  }

  /// Plays `script`: "error" fails, "hang" waits an hour, "wait" 2 s, and the rest are batches.
  stream<changes> play() {
    ++calls;
    while (!script.empty()) {
      const std::string line = script.front();
      script.pop_front();
      if (line == "error") throw std::runtime_error("lost");
      if (line == "hang" || line == "wait") {
        co_await sleep_for(line == "hang" ? 1h : 2s);
      } else {
        co_yield parsed(line);
      }
    }
  }

  /// Each batch in brackets, and then the error, if any.
  static std::string drained(stream<changes> feed) {
    std::string text;
    try {
      while (const std::optional<changes> batch = feed.wait_next()) {
        text += '[';
        for (const auto& each : *batch) {
          text += (text.ends_with('[') ? "" : " ") + std::to_string(each.key) +
                  each.value.value_or("-");
        }
        text += ']';
      }
    } catch (const std::exception& error) {
      text += error.what();
    }
    return text;
  }

  std::string feed_of(std::deque<std::string> lines) {
    script = std::move(lines);
    return drained(retry_subscription(subscribe, options));
  }

  std::deque<std::string> script;
  std::function<stream<changes>()> subscribe = [this] { return play(); };
  std::string errors;
  subscription_options options{
      .on_error =
          [this](const failure&, std::optional<int> attempt, std::optional<time_span> delay) {
            errors += attempt ? '(' + std::to_string(*attempt) + ' ' +
                                    std::to_string(delay.value() / 1ms) + ')'
                              : "(none)";
            BOOST_TEST(attempt.has_value() == delay.has_value());
          },
      .jitter =
          [](jitter_input in) {
            in.fraction = 0.5;
            return equal_jitter()(in);
          },
      .env = clock.env()};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(subscriptions, subscription_rig)

BOOST_AUTO_TEST_CASE(a_new_snapshot_becomes_its_difference) {
  BOOST_TEST(feed_of({"1a", "2b 1-", "error", "2b 1c"}) == "[1a][2b 1-][1c]");
  BOOST_TEST(errors == "(none)");
  BOOST_TEST(now_ms() == 0);
}

BOOST_AUTO_TEST_CASE(delays_grow_and_start_again_after_a_delivery) {
  BOOST_TEST(feed_of({"error", "error", "1a", "error", "error", "1a"}) == "[1a][]");
  BOOST_TEST(errors == "(0 750)(1 1500)(none)(0 750)");
  BOOST_TEST(now_ms() == 3000);
}

BOOST_AUTO_TEST_CASE(a_diff_has_changes_in_snapshot_order_and_then_removals) {
  BOOST_TEST(feed_of({"5a 1a 2a 3a", "error", "9a 2a 1b 7a"}) == "[5a 1a 2a 3a][9a 1b 7a 5- 3-]");
  BOOST_TEST(feed_of({"1a 2a", "error", "1b 2b 1a 2c"}) == "[1a 2a][2c]");
  BOOST_TEST(feed_of({"", "1a", "error", ""}) == "[][1a][1-]");
}

BOOST_AUTO_TEST_CASE(a_source_that_keeps_failing_after_its_snapshot_is_backed_off) {
  feed_of({"1a", "error", "1a", "error", "1a", "error", "1a", "wait", "error", "1a"});
  BOOST_TEST(errors == "(none)(0 750)(1 1500)(none)");

  const double before = now_ms();
  for (int n = 0; n < 10; ++n) script.insert(script.end(), {"1a", "1b", "error"});
  feed_of(script);
  BOOST_TEST(now_ms() - before == 750 + 1500);
}

BOOST_AUTO_TEST_CASE(a_bad_removal_ends_the_feed_and_names_the_key) {
  for (int round = 0; round < 2; ++round, options.on_error = nullptr) {
    BOOST_TEST(feed_of({"1a", "2b 7-", "1a"}) ==
               "[1a]holdfast: the source removed a key that it does not hold: 7");
    BOOST_TEST(feed_of({"2b 1-", "1a"}) ==
               "holdfast: the source removed a key inside a snapshot: 1");
    BOOST_TEST(feed_of({"1a", "error", "2b 1-"}) ==
               "[1a]holdfast: the source removed a key inside a snapshot: 1");
  }
  BOOST_TEST(errors == "(none)");
}

BOOST_AUTO_TEST_CASE(it_gives_up_after_its_attempts_or_when_on_error_throws) {
  options.attempts = 2;
  BOOST_TEST(feed_of({"error", "1a", "error", "error", "error", "1b"}) == "[1a]lost");
  BOOST_TEST(calls == 4);

  options.on_error = [](auto&&...) { throw std::runtime_error("enough"); };
  BOOST_TEST(feed_of({"1a", "error", "1b"}) == "[1a]enough");

  options.attempts = 0;
  BOOST_TEST(refuses([&] { feed_of({}); }, "subscription_options.attempts"));
}

BOOST_AUTO_TEST_CASE(a_source_that_hangs_or_throws_at_once_is_subscribed_to_again) {
  options.idle_timeout = 5s;
  subscribe = [this] { return calls++ == 0 ? throw std::runtime_error("refused") : play(); };
  BOOST_TEST(feed_of({"1a", "wait", "wait", "2a", "hang", "1b"}) == "[1a][2a][1b 2-]");
  BOOST_TEST(now_ms() == 750 + 4000 + 5000);
}

BOOST_AUTO_TEST_CASE(a_stop_ends_the_wait_and_is_not_retried) {
  for (const std::string& line : std::vector<std::string>{"hang", "error"}) {
    script = {line, "1a"};
    std::stop_source stop;
    options.stop = stop.get_token();
    auto feed = retry_subscription(subscribe, options);
    failure error;
    feed.async_next(asio::bind_executor(
        clock.get_executor(), [&](const std::exception_ptr& thrown, const std::optional<changes>&) {
          error = fail(thrown);
        }));
    clock.advance(100ms);
    stop.request_stop();
    clock.run();
    BOOST_TEST(error.code() == errc::cancelled);
  }
  BOOST_TEST(calls == 2);
  BOOST_TEST(now_ms() == 200);
}

BOOST_AUTO_TEST_CASE(a_revision_and_an_equality_decide_what_has_changed) {
  script = {"1ax 2bx 3cx", "error", "1ay 2By 3dx"};
  const auto initial = [](const std::string& value) { return value.front(); };
  const auto same_letter = [](char a, char b) { return std::tolower(a) == std::tolower(b); };
  BOOST_TEST(drained(subscribe | resubscribe(options, initial, same_letter)) ==
             "[1ax 2bx 3cx][3dx]");
}

BOOST_AUTO_TEST_CASE(a_plain_stream_is_retried_with_no_diffing) {
  const auto open = [&]() -> stream<int> {
    co_yield 7;
    if (++calls < 2) throw std::runtime_error("lost");
  };
  auto items = open | resubscribe(options);
  BOOST_TEST(items.wait_next().value() + items.wait_next().value() == 14);
  BOOST_TEST(!items.wait_next());
}

BOOST_AUTO_TEST_CASE(under_any_changes_and_disconnects_the_copy_equals_the_source) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    std::mt19937 random(seed);
    std::map<int, std::string> truth;
    bool is_snapshot = false;
    const auto mutate = [&] {
      changes batch(random() % 4);
      for (auto& each : batch) {
        each.key = static_cast<int>(random() % 8);
        if (random() % 2 == 0 || truth.erase(each.key) == 0)
          each.value = truth[each.key] = std::to_string(random() % 3);
      }
      return batch;
    };
    subscribe = [&]() -> stream<changes> {
      mutate();
      changes whole;
      for (const auto& entry : truth) whole.push_back({entry.first, entry.second});
      std::shuffle(whole.begin(), whole.end(), random);
      for (is_snapshot = true; random() % 4 != 0; is_snapshot = false) {
        changes batch = is_snapshot ? whole : mutate();
        co_yield batch;
      }
      throw std::runtime_error("lost");
    };

    auto feed = subscribe | resubscribe(options);
    std::map<int, std::string> copy;
    for (int step = 0; step < 50; ++step) {
      const changes batch = feed.wait_next().value();
      for (const auto& [key, value] : batch) {
        if (!value) BOOST_REQUIRE(copy.erase(key) == 1);
        if (value && is_snapshot) BOOST_REQUIRE(!copy.contains(key) || copy[key] != *value);
        if (value) copy[key] = *value;
      }
      BOOST_REQUIRE_MESSAGE(copy == truth, "seed " << seed);
    }
  }
}

BOOST_AUTO_TEST_CASE(a_subscribe_function_may_take_a_token_that_is_stopped_when_it_is_given_up) {
  std::vector<std::stop_token> tokens;
  const auto subscribe = [&](const std::stop_token& stop) {
    tokens.push_back(stop);
    return play();
  };
  const auto stopped = [&] {
    std::string text;
    for (const std::stop_token& each : tokens) text += each.stop_requested() ? 'x' : '-';
    return text;
  };
  script = {"1a", "error", "1b", "hang", "1c"};
  auto feed = subscribe | resubscribe({.idle_timeout = 1s, .env = clock.env()});
  for (const char* expected : {"-", "x-", "xx-"}) {
    BOOST_TEST(feed.wait_next().has_value());
    BOOST_TEST(stopped() == expected);
  }
  feed.stop();
  BOOST_TEST(stopped() == "xxx");
}

BOOST_AUTO_TEST_CASE(that_token_reaches_a_source_that_is_busy_with_a_pull) {
  std::stop_source caller_stop;
  bool has_seen_stop = false;
  const auto subscribe = [&](const std::stop_token& stop) -> stream<int> {
    caller_stop.request_stop();
    has_seen_stop = stop.stop_requested();
    co_return;
  };
  BOOST_CHECK_THROW(retry_stream(subscribe).wait_next(caller_stop.get_token()), failure_error);
  BOOST_TEST(has_seen_stop);
}

BOOST_AUTO_TEST_SUITE_END()

#include <holdfast/subscription.hpp>

#include "actor_rig.hpp"

namespace {

struct flow_rig : actor_rig {
  flow::consumer<int> logger(std::size_t mailbox_size = 100) {
    const overloaded handler{
        [this](int, const flow::handshake&) { log.emplace_back("handshake"); },
        [this](int, const flow::receive<int>& item) { log.push_back(std::to_string(item.value)); },
        [this](int, const flow::closed& last) {
          log.push_back(last.error ? last.error->message() : "close");
        }};
    return spawn<flow::handshake, flow::receive<int>, flow::closed>(actors, 0, handler,
                                                                    {.mailbox_size = mailbox_size});
  }

  void pull(const flow::link& from, int times) {
    for (int n = 0; n < times; ++n) flow::next(from);
    clock.advance(0ms);
  }

  /// Gives 1, and then hangs or throws. `held` shows whether it lives.
  static stream<int> one_item(bool hangs, [[maybe_unused]] std::shared_ptr<int> held) {
    co_yield 1;
    if (hangs) co_await sleep_for(forever);
    throw std::runtime_error("broken");
  }

  ~flow_rig() { stop(actors.root().self()); }  // Before `log` goes.

  strings log;
  const std::shared_ptr<int> held = std::make_shared<int>();
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(actor_streams, flow_rig)

BOOST_AUTO_TEST_CASE(there_is_one_item_for_each_next) {
  const auto producer = flow::from_range(actors, std::vector{1, 2});
  flow::open(producer, logger());
  const strings all{"handshake", "1", "2", "close"};
  for (auto end = all.begin() + 1; end <= all.end() - 1; ++end) {
    clock.run();
    BOOST_TEST(log == strings(all.begin(), end), each_one);
    pull(producer, 1);
  }
  BOOST_TEST(log == all, each_one);
  BOOST_TEST(producer.has_stopped());
}

BOOST_AUTO_TEST_CASE(a_generator_is_not_called_until_asked) {
  const auto producer = flow::from_range(actors, [this] { return std::optional(++calls); });
  pull(producer, 2);
  BOOST_TEST(calls == 0);
  flow::open(producer, logger());
  flow::open(producer, logger());
  pull(producer, 1);
  BOOST_TEST(calls == 3);
  BOOST_TEST(std::ranges::count(log, "the producer already has a consumer") == 1);
}

BOOST_AUTO_TEST_CASE(the_sources_error_reaches_the_consumer) {
  const auto producer = flow::from_stream(actors, one_item(false, held));
  flow::open(producer, logger());
  pull(producer, 5);
  BOOST_TEST(log == (strings{"handshake", "1", "broken"}), each_one);
  BOOST_TEST(held.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(the_consumers_error_reaches_the_producer_while_a_pull_hangs) {
  const auto producer = flow::from_stream(actors, one_item(true, held));
  flow::open(producer, logger());
  pull(producer, 2);
  flow::close(producer, fail("enough"));
  BOOST_TEST(sync_wait(until_stopped(producer)).error().message() == "enough");
  BOOST_TEST(held.use_count() == 1);
  clock.run();
  BOOST_TEST(log == (strings{"handshake", "1", "enough"}), each_one);
  BOOST_TEST(crashes.empty());
}

BOOST_AUTO_TEST_CASE(a_consumer_that_closes_gets_closed_once_even_if_the_producer_is_swamped) {
  const auto producer = flow::from_stream(actors, one_item(true, held));
  flow::open(producer, logger());
  pull(producer, 1);
  while (flow::next(producer)) {
  }
  for (int n = 0; n < 2; ++n) BOOST_TEST(flow::close(producer));
  clock.run();
  BOOST_TEST(log == (strings{"handshake", "1", "close"}), each_one);
}

BOOST_AUTO_TEST_CASE(when_either_side_is_stopped_the_other_learns_of_it) {
  const auto producer = flow::from_stream(actors, one_item(true, held));
  flow::open(producer, logger());
  pull(producer, 2);
  stop(producer);
  clock.run();
  BOOST_TEST(log.back() == "the actor has stopped");

  const auto second = flow::from_stream(actors, one_item(true, held));
  const auto consumer = logger();
  flow::open(second, consumer);
  clock.run();
  stop(consumer);
  pull(second, 1);
  BOOST_TEST(second.has_stopped());
  BOOST_TEST(held.use_count() == 1);
}

BOOST_AUTO_TEST_CASE(a_subscription_feeds_an_actor_across_a_reconnect) {
  using batch = std::vector<update<int, int>>;
  const auto subscribe = [this]() -> stream<batch> {
    batch whole{{1, 10}, {2, ++calls}};
    co_yield std::move(whole);
    if (calls == 1) throw std::runtime_error("lost");
  };
  const overloaded handler{[](int, const flow::handshake& start) { flow::next(start.producer); },
                           [this](int, const flow::receive<batch>& changes) {
                             log.push_back(std::to_string(changes.value.size()));
                             flow::next(changes.producer);
                           },
                           [this](int, const flow::closed&) { log.emplace_back("close"); }};
  flow::open(flow::from_stream(actors, retry_subscription(subscribe)),
             spawn<flow::handshake, flow::receive<batch>, flow::closed>(actors, 0, handler));
  clock.run();
  BOOST_TEST(log == (strings{"2", "1", "close"}), each_one);
}

BOOST_AUTO_TEST_CASE(a_producer_that_stops_before_its_handshake_still_closes) {
  const auto producer = flow::from_range(actors, std::vector{1});
  const auto consumer = logger(1);
  dispatch(consumer, flow::receive<int>{{}, 7});  // Its mailbox is now full.
  BOOST_TEST(flow::open(producer, consumer));
  stop(producer);
  clock.run();
  BOOST_TEST(log == (strings{"7", "the actor has stopped"}), each_one);
}

BOOST_AUTO_TEST_SUITE_END()

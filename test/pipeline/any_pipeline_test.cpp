#include <boost/asio/use_future.hpp>

#include "support/real.hpp"

BOOST_FIXTURE_TEST_SUITE(any_pipelines, rig)

BOOST_AUTO_TEST_CASE(every_form_of_call_goes_through_the_pipelines_policies_and_shares_its_state) {
  const five_policies whole = five();
  const any_pipeline<int> api = whole;
  const int_task second_try = [this](const call_info& info) -> task<int> {
    if (info.attempt() == 1) throw std::runtime_error("once");
    co_return ++calls;
  };
  const result<int> first = api.run("a", second_try);
  BOOST_TEST((*first == 1 && first.attempts() == 2));
  BOOST_TEST(whole.run("a", never_called).source() == source::cache);
  BOOST_TEST(sync_wait(api.as_task("a", never_called)).source() == source::cache);
  BOOST_TEST((*api.invalidate("a") && !*api.invalidate("a")));
  BOOST_TEST(*sync_wait(api.as_task("a", second_try)) == 2);
  run([&]() -> asio::awaitable<void> {
    const auto op = []() -> asio::awaitable<int> { co_return 7; };
    BOOST_TEST(*co_await api.async_run("b", op) == 7);
  }());
}

BOOST_AUTO_TEST_CASE(it_obeys_stops_and_outlives_the_pipeline) {
  const any_pipeline<int> api = five();
  caller& stopped = start(api, "k", taking(1h, 1));
  const caller& joiner = start(api, "k", taking(1s, 2));
  cancel(stopped);
  clock.run();
  BOOST_TEST((stopped.failed_with(errc::cancelled) && joiner.value() == 2));
  BOOST_TEST(failed_with(api.run("k", never_called, stopped.stop.get_token()), errc::cancelled));
}

BOOST_AUTO_TEST_CASE(it_keeps_the_lifetime_rule) {
  const any_pipeline<void> api = pipeline<timeout>(timeout_options{20ms});
  std::atomic<bool> has_ended = false;
  const auto borrows = [&](const std::stop_token& stop) {
    wait_for_stop(stop);
    has_ended = true;
  };
  BOOST_TEST((failed_with(api.run(borrows), errc::timeout) && has_ended));

  const auto release = std::make_shared<gate>();
  const auto stubborn = owned([](const std::shared_ptr<gate>& until) { until->wait(); }, release);
  BOOST_TEST(failed_with(api.async_run(stubborn, asio::use_future).get(), errc::timeout));
  release->open();
  BOOST_TEST(drain(1min));
}

BOOST_AUTO_TEST_CASE(what_a_pipeline_refuses_to_compile_is_refused_at_once) {
  const any_pipeline<int> api = five();
  BOOST_TEST(refuses([&] { static_cast<void>(api.run(never_called)); }, "the key must be given"));
  BOOST_TEST(refuses([&] { static_cast<void>(api.as_task("", never_called)); }, "the key"));
  BOOST_TEST(refuses([&] { static_cast<void>(api.run("k", [this] { return calls; })); }, "owned"));
  BOOST_TEST(*any_pipeline<int>(pipeline<>()).run([this] { return ++calls; }) == 1);
}

BOOST_AUTO_TEST_SUITE_END()

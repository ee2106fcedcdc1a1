#include "grpc_rig.hpp"

namespace {

struct grpc_stream_rig : grpc_rig {
  stream<Price> watch(const subscription_options& options) const {
    return retry_stream(rpc::server_stream(stub, &Shop::Stub::AsyncWatchPrice, query), options);
  }

  void send_one_and_hang() {
    server.follow([&](int number, auto& call, const auto& send) {
      send(number);
      return server.hang(call);
    });
  }

  static std::error_code end_of(stream<Price>& prices) {
    try {
      while (prices.wait_next()) {
      }
      return {};
    } catch (const failure& error) {
      return error.code();
    }
  }
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(grpc_streams, grpc_stream_rig)

BOOST_AUTO_TEST_CASE(the_items_come_in_order_and_an_ok_status_is_the_end) {
  server.follow([](int, auto&, const auto& send) {
    for (int cents = 0; cents < 100; ++cents) send(cents);
    return grpc::Status::OK;
  });

  stream<Price> prices = retry_stream(rpc::server_stream(stub, &Shop::Stub::AsyncWatchPrice, query),
                                      {.on_error = rpc::give_up_if_final});

  for (int cents = 0; cents < 100; ++cents) BOOST_TEST(prices.wait_next().value().cents() == cents);
  BOOST_TEST(!prices.wait_next());
  BOOST_TEST(server.calls == 1);
}

BOOST_AUTO_TEST_CASE(it_goes_on_when_a_stopped_server_is_restarted) {
  send_one_and_hang();
  int errors = 0;
  const auto restart_at_the_third = [&](const failure& error, auto attempt, auto delay) {
    rpc::give_up_if_final(error, attempt, delay);
    if (++errors == 3) server.start();
  };
  stream<Price> prices = watch({.delay = 5ms, .max_delay = 20ms, .on_error = restart_at_the_third});
  BOOST_TEST(prices.wait_next().value().cents() == 1);
  server.stop();
  BOOST_TEST(prices.wait_next().value().cents() == 2);
  BOOST_TEST(errors >= 3);
}

BOOST_AUTO_TEST_CASE(stopping_or_destroying_it_cancels_the_call) {
  send_one_and_hang();
  {
    stream<Price> prices = watch({});
    BOOST_TEST(prices.wait_next().has_value());
    wait_until([&] { return server.hanging == 1; });
  }
  wait_until([&] { return server.hanging == 0; });

  stream<Price> prices = watch({});
  BOOST_TEST(prices.wait_next().has_value());
  const std::jthread stopper([&] {
    wait_until([&] { return server.hanging == 1; });
    prices.stop();
  });
  BOOST_CHECK(end_of(prices) == errc::cancelled);
  wait_until([&] { return server.hanging == 0; });
}

BOOST_AUTO_TEST_CASE(a_final_status_ends_it_and_a_pushback_delays_it) {
  testing::virtual_time clock;
  const subscription_options options{
      .delay = 0ms, .on_error = rpc::give_up_if_final, .env = clock.env()};
  fail_once(grpc::PERMISSION_DENIED);
  stream<Price> prices = watch(options);
  BOOST_CHECK(end_of(prices) == rpc::status_code(grpc::PERMISSION_DENIED));

  fail_once(grpc::UNAVAILABLE, "-1");
  prices = watch(options);
  BOOST_CHECK(end_of(prices) == rpc::status_code(grpc::UNAVAILABLE));

  fail_once(grpc::UNAVAILABLE, "7000");
  prices = watch(options);
  BOOST_TEST(prices.wait_next().value().cents() == 2);
  BOOST_CHECK(clock.elapsed() == 7s);
}

BOOST_AUTO_TEST_CASE(an_item_that_cannot_be_parsed_ends_it_with_a_failure) {
  for (const bool stays_open : {false, true}) {
    server.follow([&](int, auto& call, const auto& send) {
      send(0);
      send(-1);
      return stays_open ? server.hang(call) : grpc::Status::OK;
    });
    stream<Price> prices = watch({.on_error = rpc::give_up_if_final});
    BOOST_TEST(prices.wait_next().value().cents() == 0);
    BOOST_CHECK(end_of(prices) == rpc::status_code(grpc::INTERNAL));
    wait_until([&] { return server.hanging == 0; });
  }
}

BOOST_AUTO_TEST_SUITE_END()

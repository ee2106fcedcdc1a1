#include <boost/system/result.hpp>

#include <sstream>
#include <version>
#ifdef __cpp_lib_expected
#include <expected>
#endif

#include "support/rig.hpp"

namespace {

struct status {
  int code = 0;
};

struct http_status : status {
  std::string message() const { return "HTTP " + std::to_string(code) + "\r\nbody"; }
};

template <class Thrown>
failure failure_of_throwing(Thrown thrown) {
  return fail(std::make_exception_ptr(std::move(thrown)));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(results)

BOOST_AUTO_TEST_CASE(a_result_is_a_failure_by_default) {
  BOOST_TEST(failed_with(result<int>(), errc::operation_failed));
  BOOST_TEST(!result<void>());
  BOOST_TEST(result<void>::success().ok());
}

BOOST_AUTO_TEST_CASE(a_success_gives_its_value_and_has_no_error) {
  const result<std::string> text = "abc";
  BOOST_TEST(*text == "abc");
  BOOST_TEST(text->size() == 3U);
  BOOST_TEST(text.value_or("other") == "abc");
  BOOST_TEST(result<std::string>().value_or("other") == "other");
  BOOST_CHECK_THROW(text.error(), std::logic_error);
}

BOOST_AUTO_TEST_CASE(value_throws_the_failure) {
  const result<int> thrown = failure_of_throwing(std::out_of_range("x"));
  BOOST_CHECK_THROW(thrown.value(), std::out_of_range);

  const result<int> returned = fail(status{503});
  BOOST_CHECK_EXCEPTION(returned.value(), failure_error,
                        [](const failure_error& error) { return error.as<status>()->code == 503; });
}

BOOST_AUTO_TEST_CASE(as_matches_as_catch_would) {
  const failure thrown = failure_of_throwing(std::out_of_range("too far"));
  BOOST_TEST(thrown.as<std::logic_error>()->what() == std::string("too far"));
  BOOST_TEST(thrown.as<std::runtime_error>() == nullptr);

  const failure given = fail(http_status{{503}});
  BOOST_TEST(given.as<http_status>()->code == 503);
  BOOST_TEST(given.as<status>()->code == 503);
  BOOST_TEST(given.as<int>() == nullptr);

  BOOST_TEST(*failure_of_throwing(7).as<int>() == 7);
  BOOST_TEST(*failure_of_throwing("text").as<const char*>() == std::string("text"));
  BOOST_TEST(**fail(std::make_unique<int>(7)).as<std::unique_ptr<int>>() == 7);
}

BOOST_AUTO_TEST_CASE(the_code_is_the_operations_own) {
  const std::error_code reset = std::make_error_code(std::errc::connection_reset);
  const boost::system::error_code asio_reset = asio::error::connection_reset;
  for (const failure& error :
       {fail(reset), fail(std::errc::connection_reset), fail(asio_reset),
        fail(asio::error::connection_reset), failure_of_throwing(std::system_error(reset)),
        failure_of_throwing(boost::system::system_error(asio_reset))}) {
    BOOST_CHECK(error.code() == std::errc::connection_reset);
  }
  BOOST_CHECK(fail(status{}).code() == errc::operation_failed);
  BOOST_CHECK(fail(std::error_code()).code() == errc::operation_failed);
  BOOST_CHECK(fail(errc::total_timeout).code() == std::errc::timed_out);
}

BOOST_AUTO_TEST_CASE(a_message_is_one_line) {
  const failure cause = fail(http_status{{503}});
  std::ostringstream line;
  line << failure(errc::total_timeout, 80ms, &cause);
  BOOST_TEST(line.str() == "call timed out after 80ms; last failure: HTTP 503  body");
  BOOST_TEST(fail(503).message() == "operation failed with 503");
  BOOST_TEST(fail(status{}).message().ends_with("status"));
  BOOST_TEST(fail(errc::cancelled).message() == "cancelled");
}

BOOST_AUTO_TEST_CASE(an_operation_may_fail_without_throwing) {
  const pipeline<> api;
  const result<int> own = api.run([]() -> result<int> { return fail(status{404}); });
  BOOST_TEST(own.error().as<status>()->code == 404);

  using boost_result = boost::system::result<int>;
  BOOST_TEST(*api.run([]() -> boost_result { return 5; }) == 5);
  const result<int> refused =
      api.run([]() -> boost_result { return make_error_code(asio::error::connection_refused); });
  BOOST_CHECK(refused.error().code() == std::errc::connection_refused);

#ifdef __cpp_lib_expected
  const result<void> unexpected =
      api.run([]() -> std::expected<void, status> { return std::unexpected(status{410}); });
  BOOST_TEST(unexpected.error().as<status>()->code == 410);
#endif
}

BOOST_AUTO_TEST_SUITE_END()

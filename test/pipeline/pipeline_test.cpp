#include "support/rig.hpp"

namespace {

/// A policy whose behaviour each test writes.
class scripted {
 public:
  using next_step = std::function<task<result<int>>(context&)>;
  struct options {
    std::function<task<result<int>>(context&, next_step)> body{};
  };

  explicit scripted(options given) : body_(std::move(given.body)) {}

  // By reference, which is as safe as by value.
  template <class Next>
  step<Next> operator()(context& ctx, const Next& next) {
    ++calls_;
    co_await sleep_for(0ms);
    next_step erased = next;
    co_return co_await body_(ctx, std::move(erased));
  }

 private:
  decltype(options::body) body_;
  std::atomic<int> calls_ = 0;  // Makes the policy immovable.
};

struct pipeline_rig : rig {
  result<int> through(const decltype(scripted::options::body)& body, const int_task& op) const {
    const pipeline<total_timeout, scripted> api{scripted::options{body}, clock.env(),
                                                total_timeout_options{.after = 1s}};
    return api.run("key", op);
  }
};

int forty_two() { return 42; }

}  // namespace

BOOST_FIXTURE_TEST_SUITE(pipelines, pipeline_rig)

BOOST_AUTO_TEST_CASE(copies_share_state_and_a_moved_from_handle_still_works) {
  five_policies first = five();
  five_policies copy(first);
  const five_policies moved = std::move(copy);  // NOLINT(performance-move-const-arg)
  BOOST_TEST(*first.run("k", taking(0ms, 1)) == 1);
  BOOST_TEST(*moved.run("k", taking(0ms, 2)) == 1);
  BOOST_TEST(*copy.run("k", taking(0ms, 3)) == 1);  // NOLINT(bugprone-use-after-move)
}

BOOST_AUTO_TEST_CASE(an_operation_may_be_any_callable) {
  const pipeline<> api;
  BOOST_TEST(*api.run(forty_two) == 42);
  BOOST_TEST(*api.run(std::bind(std::plus<>(), 40, 2)) == 42);  // NOLINT(modernize-avoid-bind)
  BOOST_TEST(*api.run([](auto... given) { return sizeof...(given); }) == 0U);

  auto counter = [n = 0]() mutable { return ++n; };
  BOOST_TEST(*api.run(counter) == 1);
  BOOST_TEST(counter() == 2);
}

BOOST_AUTO_TEST_CASE(move_only_values_work_where_nothing_shares_them) {
  using value = std::unique_ptr<int>;
  const pipeline<retry<>, timeout> api{timeout_options{.after = 1s}, clock.env()};
  BOOST_TEST(**api.run([] { return std::make_unique<int>(1); }) == 1);
  BOOST_TEST(**api.run([]() -> task<value> { co_return std::make_unique<int>(2); }) == 2);
  BOOST_TEST(**api.run([]() -> asio::awaitable<value> { co_return std::make_unique<int>(3); }) ==
             3);
}

BOOST_AUTO_TEST_CASE(each_attempt_of_an_owned_operation_has_its_own_arguments) {
  const pipeline<steady_retry> api{clock.env()};
  const auto consumes = [](std::string text, const std::unique_ptr<int>& last,
                           const call_info& info) -> result<std::string> {
    text += '!';
    if (info.attempt() < *last) return fail("again");
    return text;
  };
  const auto op = owned(consumes, std::string(40, 'x'), std::make_unique<int>(3));
  BOOST_TEST(*api.run(op) == std::string(40, 'x') + '!');
}

BOOST_AUTO_TEST_CASE(owned_adds_a_stop_token_first_or_last) {
  const pipeline<> api;
  BOOST_TEST(*api.run(owned(
                 [](const std::stop_token& stop, int n) { return stop.stop_possible() ? n : 0; },
                 1)) == 1);
  BOOST_TEST(*api.run(owned(
                 [](int n, const std::stop_token& stop) { return stop.stop_possible() ? n : 0; },
                 2)) == 2);
}

BOOST_AUTO_TEST_CASE(a_lazy_call_copies_its_key_and_operation) {
  const five_policies api = five();
  auto key = std::make_unique<std::string>(40, 'k');
  auto op = std::make_unique<int_task>(taking(1ms, 5));
  task<result<int>> lazy = api.as_task(*key, *op);
  key.reset();
  op.reset();
  BOOST_TEST(calls == 0);
  const result<int> outcome = sync_wait(std::move(lazy));
  BOOST_TEST(*outcome == 5);
  BOOST_TEST(api.store()->contains(std::string(40, 'k')));
}

BOOST_AUTO_TEST_CASE(a_policy_may_call_next_any_number_of_times) {
  const auto twice = through(
      [](context& ctx, scripted::next_step next) -> task<result<int>> {
        BOOST_TEST(ctx.key() == "key");
        BOOST_TEST(ctx.attempt() == 1);
        const int first = *co_await next(ctx);
        BOOST_TEST(in_ms(ctx.remaining()) == 990);
        co_return first + *co_await next(ctx);
      },
      taking(10ms, 2));
  BOOST_TEST(*twice == 4);
  BOOST_TEST(twice.attempts() == 2);

  const auto never = through(
      [](context&, scripted::next_step) -> task<result<int>> { co_return 9; }, never_called);
  BOOST_TEST(*never == 9);
  BOOST_TEST(never.attempts() == 0);
}

BOOST_AUTO_TEST_CASE(a_policys_exception_is_the_calls_failure) {
  const auto outcome = through(
      [](context&, const scripted::next_step&) -> task<result<int>> {
        throw std::runtime_error("policy bug");
      },
      never_called);
  BOOST_TEST(outcome.error().message() == "policy bug");
}

BOOST_AUTO_TEST_CASE(a_policy_that_ends_late_is_a_timeout_too) {
  const auto outcome = through(
      [&](context& ctx, scripted::next_step next) -> task<result<int>> {
        const result<int> in_time = co_await next(ctx);
        clock.advance(1s);
        co_return in_time;
      },
      taking(0ms, 1));
  BOOST_TEST(failed_with(outcome, errc::total_timeout));
}

BOOST_AUTO_TEST_CASE(a_child_context_stops_without_its_parent) {
  const auto outcome = through(
      [](context& ctx, scripted::next_step next) -> task<result<int>> {
        context child = ctx.child();
        const std::stop_token token = child.stop_token();
        child.request_stop();
        BOOST_TEST(token.stop_requested());
        const result<int> refused = co_await next(child);
        BOOST_TEST(failed_with(refused, errc::cancelled));
        co_return co_await next(ctx);
      },
      taking(0ms, 1));
  BOOST_TEST(*outcome == 1);
  BOOST_TEST(calls == 1);
}

BOOST_AUTO_TEST_SUITE_END()

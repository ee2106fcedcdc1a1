#include <holdfast/batch.hpp>

#include "policies/policy_rig.hpp"

namespace {

struct tenant {
  std::string name;
};

struct request_id {
  int number;
};

template <class Holder>
std::string tenant_of(const Holder& holder) {
  const auto* found = holder.template get<tenant>();
  return found != nullptr ? found->name : "nobody";
}

int id_in(const call_info& info) {
  return info.get<request_id>() ? info.get<request_id>()->number : -1;
}
task<int> id_in_task(const call_info& info) { co_return id_in(info); }
asio::awaitable<int> id_in_awaitable(const call_info& info) { co_return id_in(info); }

struct renames_tenant {
  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    context inside = ctx.child();
    const added_values added(inside, {tenant{tenant_of(ctx) + "'s agent"}});
    co_return co_await next(inside);
  }
};

struct options_rig : policy_rig {
  template <class Pipeline>
  result<int> call_with(const Pipeline& api, const call_options& options, const int_task& op) {
    caller& started = callers.emplace_back();
    api.async_run("k", op, options, into(started));
    clock.run();
    return started.outcome.value();
  }

  const pipeline<> plain{clock.env()};
  const call_options seven{
      .values = {request_id{7}, tenant{"a name too long to be kept in place"}}};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(call_contexts, options_rig)

BOOST_AUTO_TEST_CASE(values_are_found_by_their_exact_type_and_the_later_counts) {
  call_values values{request_id{1}, 2.5, std::array<int, 50>{3}, request_id{4}, tenant{"t"}};
  const call_values copy = values;
  values = {};
  BOOST_TEST(copy.get<request_id>()->number == 4);
  BOOST_TEST(copy.get<tenant>()->name == "t");
  BOOST_TEST((copy.get<std::array<int, 50>>()->front() == 3));
  BOOST_TEST((copy.get<float>() == nullptr && values.get<double>() == nullptr));
}

BOOST_AUTO_TEST_CASE(every_form_of_call_carries_values_to_every_kind_of_operation) {
  const any_pipeline<int> erased = plain;
  const int_task op = id_in_task;
  BOOST_TEST(*plain.run(id_in, seven) == 7);
  BOOST_TEST(*plain.run("k", op, {.values = {request_id{8}}}) == 8);
  BOOST_TEST(*plain.run("k", op, {}) == -1);
  BOOST_TEST(*erased.run("k", id_in_awaitable, seven) == 7);
  BOOST_TEST(*erased.run(op, {}) == -1);
  BOOST_TEST(*sync_wait(plain.as_task(op, seven)) == 7);
  BOOST_TEST(*sync_wait(erased.as_task("k", op, seven)) == 7);
  BOOST_TEST(*call_with(plain, seven, op) == 7);
  BOOST_TEST(*call_with(erased, seven, op) == 7);
  BOOST_TEST(*act("k", op, {.values = {request_id{9}}}) == 9);
  BOOST_TEST(*settle_all(std::vector{op, op}, seven).at(1) == 7);
  const auto awaits = [&]() -> asio::awaitable<void> {
    const result<int> got = co_await plain.async_run(op, seven);
    BOOST_TEST(*got == 7);
  };
  run(awaits());
}

BOOST_AUTO_TEST_CASE(within_is_a_total_deadline_that_observers_hear_of) {
  const pipeline<observe, cache<LruStore>, steady_retry> api{
      logging(), cache_options{.ttl = 1s, .stale_if_error = 1h},
      retry_options{.attempts = 9, .delay = 100ms}, clock.env()};
  const result<int> late = call_with(api, {.within = 250ms}, failing());
  BOOST_TEST(failed_with(late, errc::total_timeout));
  BOOST_TEST((now_ms() == 250 && late.attempts() == 3));
  BOOST_TEST(std::ranges::count(log, "timeout:total") == 1);

  const int_task tells_time = [](const call_info& info) -> task<int> {
    co_return static_cast<int>(in_ms(info.remaining()));
  };
  BOOST_TEST(*api.run("k", tells_time, call_options{.within = 300ms}) == 300);
  for (const time_span spent : {time_span(), time_span(-1s)}) {
    BOOST_TEST(
        failed_with(api.run("k", at_once, call_options{.within = spent}), errc::total_timeout));
  }
  BOOST_TEST(std::ranges::count(log, "timeout:total") == 3);
  clock.advance(2s);
  BOOST_TEST(call_with(api, {.within = 50ms}, taking(1h, 1)).source() == source::stale);
}

BOOST_AUTO_TEST_CASE(within_and_stop_end_a_task_and_a_batch) {
  std::stop_source stop;
  const int_task stops = [&](const call_info&) -> task<int> {
    stop.request_stop();
    co_await sleep_for(1h);
    co_return 0;
  };
  const call_options stoppable{.stop = stop.get_token()};
  BOOST_TEST(failed_with(sync_wait(plain.as_task(stops, stoppable)), errc::cancelled));
  const std::vector ops{taking(1s, 1), taking(1h, 2)};
  BOOST_TEST(failed_with(settle_all(ops, stoppable, clock.env()).at(0), errc::cancelled));

  const auto results = settle_all(ops, call_options{.within = 2s}, clock.env());
  BOOST_TEST((*results.at(0) == 1 && failed_with(results.at(1), errc::total_timeout)));
  BOOST_TEST(now_ms() == 2000);
}

BOOST_AUTO_TEST_CASE(the_lifetime_rule_holds_for_within) {
  const auto captures = [this] { return ++calls; };
  const call_options hurried{.within = 1s};
  BOOST_TEST(plain.run(captures, seven).ok());
  BOOST_TEST(refuses([&] { std::ignore = plain.run(captures, hurried); }, "owned(fn"));
  BOOST_TEST(refuses([&] { std::ignore = plain.as_task(captures, hurried); }, "owned(fn"));
  BOOST_TEST(
      refuses([&] { std::ignore = any_pipeline<int>(plain).run(captures, hurried); }, "owned(fn"));
  BOOST_TEST(refuses([&] { settle_all(std::vector{captures}, hurried); }, "owned(fn"));
  BOOST_TEST(calls == 1);
}

BOOST_AUTO_TEST_CASE(work_that_is_left_behind_keeps_its_values_and_key) {
  const auto outlives = [](strings* seen, const call_info& info) -> task<int> {
    co_await shielded(sleep_for(1h));
    const context& ctx = co_await current_context();
    seen->push_back(std::string(info.key()) + ' ' + tenant_of(info) + ' ' + tenant_of(ctx));
    co_return 0;
  };
  const std::string key(40, 'k');
  auto alive = std::make_shared<int>();
  const std::weak_ptr<int> watched = alive;
  const result<int> left =
      plain.run(std::string(key), owned(outlives, &log),
                call_options{.within = 1s, .values = {tenant{"t"}, std::move(alive)}});
  BOOST_TEST((failed_with(left, errc::total_timeout) && !watched.expired()));
  clock.run();
  BOOST_TEST(log == strings{key + " t t"}, each_one);
  BOOST_TEST(watched.expired());

  const int_task later = [](const call_info& info) -> task<int> {
    co_await sleep_for(1h);
    co_return id_in(info);
  };
  auto early =
      race_deadline(std::vector{later}, 1s, call_options{.values = {request_id{3}}}, clock.env());
  BOOST_TEST(*early.rest.wait(0) == 3);
}

BOOST_AUTO_TEST_CASE(nested_calls_inherit_values_and_may_hide_them) {
  const int_task op = id_in_task;
  const int_task by_task = [&](const call_info&) -> task<int> {
    const result<int> inner = co_await plain.as_task(op);
    co_return *inner;
  };
  const auto by_awaitable = [&]() -> asio::awaitable<result<int>> {
    co_return co_await plain.async_run(op);
  };
  const auto by_thread = [&] { return plain.run(op, call_options{.values = {tenant{"other"}}}); };
  const auto hides = [&] { return plain.run(op, call_options{.values = {request_id{8}}}); };
  BOOST_TEST(*plain.run(by_task, seven) == 7);
  BOOST_TEST(*plain.run(by_awaitable, seven) == 7);
  BOOST_TEST(*plain.run(by_thread, seven) == 7);
  BOOST_TEST(*plain.run(hides, seven) == 8);

  caller& detached = callers.emplace_back();
  const auto starts = [&] { plain.async_run(op, into(detached)); };
  BOOST_TEST(plain.run(starts, call_options{.values = {request_id{9}}}).ok());
  clock.run();
  BOOST_TEST(detached.value() == 9);
}

BOOST_AUTO_TEST_CASE(a_call_that_another_happens_to_drive_inherits_nothing) {
  caller& stranger = callers.emplace_back();
  asio::post(clock.get_executor(), [&] { plain.async_run(int_task(id_in_task), into(stranger)); });
  BOOST_TEST(plain.run([&] { return plain.run(taking(1s, 1)); }, seven).ok());
  BOOST_TEST(stranger.value() == -1);
}

BOOST_AUTO_TEST_CASE(a_policy_adds_values_for_what_is_inside_it) {
  const event_observer names = [&](const any_event& event) {
    log.push_back(std::string(event.name()) + ' ' + tenant_of(event));
  };
  const pipeline<observe, renames_tenant> api{observe_options{names}, clock.env()};
  BOOST_TEST(*call_with(api, {.values = {tenant{"t"}, request_id{7}}}, id_in_task) == 7);
  BOOST_TEST(log == (strings{"attempt t's agent", "outcome t"}), each_one);
}

BOOST_AUTO_TEST_CASE(one_pipeline_limits_by_tenant_and_breaks_by_host) {
  const pipeline<fallback<int>, steady_retry, circuit_breaker, rate_limit> api{
      fallback_options<int>{[](const failure&, const call_info& call) { return -id_in(call); }},
      retry_options{.attempts = 2,
                    .retry_if = [](const failure&,
                                   const call_info& call) { return tenant_of(call) == "gold"; }},
      circuit_breaker_options{.min_calls = 1,
                              .partition = host_of,
                              .count_if =
                                  [](const failure& error, const call_info& call) {
                                    return !is_rejection(error) && call.key() == "b/1";
                                  }},
      rate_limit_options{.calls = 2, .per = 1h, .partition_by = tenant_of<call_info>}, clock.env()};
  const auto as = [&](const char* name, const char* key, const int_task& op) {
    return api.run(key, op, call_options{.values = {tenant{name}, request_id{7}}});
  };
  BOOST_TEST(as("gold", "a/1", failing()).attempts() == 2);
  BOOST_TEST(*as("gold", "a/1", at_once) == -7);
  BOOST_TEST(as("plain", "b/1", failing()).attempts() == 1);
  BOOST_TEST(*as("plain", "b/2", at_once) == -7);
  BOOST_TEST(as("plain", "a/1", at_once).source() == source::fresh);

  const auto both = [] {
    bulkhead({.max_concurrent = 1, .partition = host_of, .partition_by = tenant_of<call_info>});
  };
  BOOST_TEST(refuses(both, "partition_by"));
}

BOOST_AUTO_TEST_CASE(an_observer_that_sees_scopes_gives_each_attempt_a_value_of_its_own) {
  int next_id = 0;
  const event_observer follows = [&](const any_event& event) {
    if (const auto* call = event.as<call_begin_event>()) call->values.add(request_id{next_id++});
    if (const auto* attempt = event.as<attempt_begin_event>())
      attempt->values.add(request_id{next_id++});
    log.push_back(std::string(event.name()) + std::to_string(event.get<request_id>()->number));
  };
  const pipeline<observe, hedge> api{observe_options{follows, true}, clock.env()};
  BOOST_TEST(*call(api, scripted({1h, 1s})) == 2);
  BOOST_TEST(
      log == (strings{"call_begin0", "attempt_begin1", "attempt1", "hedge0", "attempt_begin2",
                      "attempt2", "attempt_end2", "attempt_end1", "outcome0"}),
      each_one);
}

BOOST_AUTO_TEST_SUITE_END()

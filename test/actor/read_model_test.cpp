#include "entity_rig.hpp"

namespace {

using fold_step = std::function<std::string(std::string, const recorded<int>&)>;
using side_effect = std::function<task<void>(const recorded<int>&)>;

std::string with_digit(std::string digits, const recorded<int>& each) {
  return digits += std::to_string(each.event);
}

struct read_model_rig : entity_rig {
  read_model_rig() {
    source.snapshot_every = 1;
    source.tags = [](int amount) { return amount % 2 != 0 ? strings{"odd"} : strings{}; };
    family = open(actors, {.serves_timers = false});
  }

  void write(const std::string& id, std::initializer_list<int> amounts) const {
    for (const int amount : amounts) count_of(family[id], amount).value();
  }

  /// Under a parent of its own, as if in another process.
  projection_ref<std::string> digits(const fold_step& fold = with_digit) {
    return spawn_projection(spawn_counter(actors), events, {.name = "digits"}, feed, std::string(),
                            fold);
  }

  projection_ref<void> handling(const side_effect& handler) {
    return spawn_projection(spawn_counter(actors), events, {.name = "handler"}, feed, handler);
  }

  counters family;
  event_feed<int> feed{.page_size = 2};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(read_models, read_model_rig)

BOOST_AUTO_TEST_CASE(a_stream_catches_up_page_by_page_and_then_follows) {
  write("a", {1, 2});
  clock.advance(1s);
  write("b", {3, 5});
  feed.tag = "odd";
  stream<recorded<int>> odd = with_environment(clock.env(), follow(events, feed));
  const recorded<int> first = odd.wait_next().value();
  const recorded<int> second = odd.wait_next().value();
  BOOST_TEST((first.key == "n/a" && first.sequence == 1U && first.event == 1));
  BOOST_TEST((second.key == "n/b" && second.time - first.time == 1s && events->feed_reads == 1));
  BOOST_TEST(odd.wait_next().value().event == 5);

  dispatch(family["a"], add{7, 950ms});
  BOOST_TEST(odd.wait_next().value().sequence == 3U);
  BOOST_TEST(now_ms() == 2000);
  BOOST_TEST(follow(events, {}, first.position).wait_next().value().event.data ==
             to_stored_bytes(2));

  events->is_down = true;
  BOOST_CHECK_THROW(odd.wait_next(), std::runtime_error);
}

BOOST_AUTO_TEST_CASE(a_fold_has_each_event_once_across_restarts_faults_and_processes) {
  write("a", {1, 2, 3});
  const auto first = digits();
  BOOST_TEST(first.get(1s).value() == "123");
  stop(first);

  int folds = 0;
  const auto second = digits([&](std::string so_far, const recorded<int>& each) {
    if (++folds == 2) throw std::runtime_error("a fault");
    return with_digit(std::move(so_far), each);
  });
  write("b", {4, 5});
  events->answers_to_lose = 1;
  clock.advance(2s);
  BOOST_TEST((crashes.size() == 2U && folds == 4));
  BOOST_TEST(second.get(1s).value() == "12345");

  const auto third = digits();
  std::string all = "12345";
  for (const int next : {6, 7, 8}) {
    write("a", {next});
    all += std::to_string(next);
    BOOST_TEST((third.get(1s).value() == all && second.get(1s).value() == all));
  }
  stop(second);
}

BOOST_AUTO_TEST_CASE(a_handler_gets_a_failed_event_again_with_backoff_and_resumes_where_it_was) {
  write("a", {1, 2, 3});
  std::string seen;
  bool is_failing = true;
  const side_effect handler = [&](const recorded<int>& each) -> task<void> {
    seen += std::to_string(each.event);
    if (each.event == 2 && is_failing) throw std::runtime_error("the mail server is down");
    co_return;
  };
  const auto first = handling(handler);
  clock.advance(1min);
  BOOST_TEST(mentions(first.get(1s).error(), "mail server"));
  BOOST_TEST((seen.size() > 15U && seen.size() < 35U && seen.find_last_not_of('2') == 0U), seen);
  stop(first);

  seen.clear();
  const auto second = handling(handler);
  clock.advance(1min);
  is_failing = false;
  clock.advance(5s);
  BOOST_TEST((seen.starts_with('2') && seen.ends_with("23")), seen);
  stop(second);
}

BOOST_AUTO_TEST_CASE(the_manuals_handler_and_stream_see_the_events_of_their_tag) {
  write("a", {1, 2, 3});
  strings sent;
  const auto send_mail = [&](std::string key) -> task<void> {
    sent.push_back(std::move(key));
    co_return;
  };

  const side_effect notify = [&](const recorded<int>& each) -> task<void> {
    co_await send_mail(each.key);
  };
  const projection_ref<void> mailer =
      spawn_projection(actors, events, {.name = "mail"}, event_feed<int>{.tag = "odd"}, notify);

  BOOST_TEST((mailer.get(1s).ok() && sent.size() == 2U));
  const std::uint64_t last_seen = 1;

  stream<recorded<int>> odd = follow(events, event_feed<int>{.tag = "odd"}, last_seen);
  const std::optional<recorded<int>> next = odd.wait_next();

  BOOST_TEST(next.value().event == 3);
}

BOOST_AUTO_TEST_CASE(a_slow_handler_saves_its_position_within_a_page) {
  feed.page_size = 100;
  write("a", {1, 2, 3, 4, 5});
  const auto slow = handling([](const recorded<int>&) { return sleep_for(1s); });
  clock.advance(3500ms);
  stop(slow);
  clock.advance(0s);
  BOOST_TEST(
      (sync_wait(events->projections()) == std::vector<projection_mark>{{"handler", "", 3}}));
  BOOST_TEST(crashes.empty());
}

BOOST_AUTO_TEST_CASE(a_projection_outlasts_an_outage_and_a_trim_waits_for_it) {
  const auto model = digits();
  model.get(1s).value();
  write("a", {1, 2});
  events->is_down = true;
  clock.advance(1h);
  BOOST_TEST(!model.get(1s));
  sync_wait(events->trim("n/a", 2));
  BOOST_TEST(stored("a").size() == 2U);
  events->is_down = false;
  clock.advance(5s);
  sync_wait(events->trim("n/a", 2));
  BOOST_TEST(stored("a").empty());
  BOOST_TEST(model.get(1s).value() == "12");
}

BOOST_AUTO_TEST_CASE(a_growing_state_is_not_saved_again_for_each_page) {
  for (int n = 0; n < 1000; ++n) write("a", {1'000'000});
  events->latency = 1s;
  BOOST_TEST(digits().get(1h).value().size() == 7000U);
  BOOST_TEST(events->bytes_saved < 5 * 7000U);
}

BOOST_AUTO_TEST_CASE(no_event_is_skipped_and_no_state_misread) {
  sync_wait(events->append("old", 0, {detail::sealed(1, to_stored_bytes(2.0))}));
  const auto strict = digits();
  BOOST_TEST(mentions(strict.get(1s).error(), "key \"old\", event 1: it cannot be read"));
  stop(strict);
  feed.upgrade = [](std::string_view) { return 2; };
  BOOST_TEST(digits().get(1s).value() == "2");

  const side_effect nothing = [](const recorded<int>&) -> task<void> { co_return; };
  const auto namesake = spawn_projection(actors, events, {.name = "digits"}, feed, nothing);
  BOOST_TEST(failed_with(namesake.get(1s), errc::journal_corrupt));
  stop(namesake);
  feed.tag = "odd";
  const auto retagged = digits();
  BOOST_TEST(mentions(retagged.get(1s).error(), "registered for all events"));
  sync_wait(events->drop_projection("digits"));
  BOOST_TEST(retagged.get(1s).value().empty());
  BOOST_TEST(refuses([&] { spawn_projection(actors, events, {}, feed, nothing); }, "name"));
}

BOOST_AUTO_TEST_SUITE_END()

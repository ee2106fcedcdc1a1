#include <holdfast/memory_journal.hpp>

#include "actor_rig.hpp"

namespace {

using records = std::vector<journal_record>;

/// Takes a second for an append, and misbehaves as it is told.
struct faulty_journal : MemoryJournal {
  enum class fault { none, before, after, late };

  task<void> append(std::string_view key, std::uint64_t after, records events) {
    ++writes;
    co_await sleep_for(1s);
    if (!late.empty()) co_await MemoryJournal::append(key, after, std::exchange(late, {}));
    const fault now = std::exchange(next_append, fault::none);
    if (now == fault::late) late = events;
    if (now == fault::none || now == fault::after)
      co_await MemoryJournal::append(key, after, events);
    if (now != fault::none) throw std::system_error(std::make_error_code(std::errc::timed_out));
  }

  task<records> read(std::string_view key, std::uint64_t after, std::size_t limit) {
    if (reads_to_fail-- > 0) throw std::runtime_error("unreachable");
    records page = co_await MemoryJournal::read(key, after, limit);
    if (damage) damage(page);
    events_read += page.size();
    largest_page = std::max(largest_page, page.size());
    co_return page;
  }

  task<void> save_snapshot(std::string_view key, journal_record snapshot) {
    ++writes;
    if (refuses_snapshots) throw std::runtime_error("no room");
    return MemoryJournal::save_snapshot(key, std::move(snapshot));
  }

  task<std::optional<journal_record>> load_snapshot(std::string_view key,
                                                    std::uint64_t up_to) const {
    if (forged && forged->sequence <= up_to) co_return forged;
    co_return co_await MemoryJournal::load_snapshot(key, up_to);
  }

  fault next_append = fault::none;
  std::optional<journal_record> forged;
  records late;
  std::function<void(records&)> damage;
  int reads_to_fail = 0;
  bool refuses_snapshots = false;
  int writes = 0;
  std::size_t events_read = 0;
  std::size_t largest_page = 0;
};

using event = std::variant<int, std::string>;

struct journal_rig : actor_rig {
  /// A command of n is n events that add 1.
  counter open(actor_options options = {}) {
    const auto handler = [](int, const add& command) -> effect<int, event> {
      if (command.amount < 0) throw std::range_error("negative");
      return {std::vector<event>(command.amount, 1), command.to};
    };
    options.name = "account";
    return spawn_persistent<add>(spawn_counter(actors), events, account, handler, options);
  }

  void write_singly(int count) {
    const counter actor = open();
    for (int n = 0; n < count; ++n) BOOST_REQUIRE(count_of(actor, 1).ok());
    stop(actor, stop_mode::drain);
    clock.run();
  }

  std::uint64_t last() const { return sync_wait(events->last_sequence("k")); }

  const std::shared_ptr<faulty_journal> events = std::make_shared<faulty_journal>();
  event_source<int, event> account{
      .key = "k", .fold = [](int sum, const event& next) { return sum + std::get<int>(next); }};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(persistence, journal_rig)

BOOST_AUTO_TEST_CASE(the_reply_waits_for_the_journal_and_a_commands_events_go_together) {
  account.tags = [](const event&) { return strings{"money", "in"}; };
  BOOST_TEST(count_of(open(), 3).value() == 3);
  BOOST_TEST(now_ms() == 1000);
  BOOST_TEST(events->writes == 1);
  const records stored = sync_wait(events->read("k", 0, 10));
  BOOST_TEST(stored.size() == 3U);
  BOOST_TEST(stored.back().tags == (strings{"money", "in"}), each_one);
}

BOOST_AUTO_TEST_CASE(after_a_snapshot_and_a_restart_the_next_event_is_number_6_trimmed_or_not) {
  account.snapshot_every = 5;
  for (const bool trims : {false, true}) {
    account.key = trims ? "trimmed" : "whole";
    write_singly(5);
    if (trims) sync_wait(events->trim(account.key, 5));
    events->events_read = 0;
    BOOST_TEST(count_of(open(), 1).value() == 6);
    BOOST_TEST(events->events_read == 0U);
    BOOST_TEST(sync_wait(events->read(account.key, 0, 10)).back().sequence == 6U);
  }
}

BOOST_AUTO_TEST_CASE(a_replay_goes_in_pages_and_writes_nothing) {
  write_singly(25);
  account.page_size = 10;
  account.snapshot_every = 2;
  int last_state = 0;
  const counter actor = open(
      {.after_stop = [&](const any_value& state, const auto&) { last_state = *state.as<int>(); }});
  BOOST_TEST(count_of(actor).value() == 25);
  BOOST_TEST(events->largest_page == 10U);
  BOOST_TEST(events->writes == 25);
  stop(actor);
  clock.run();
  BOOST_TEST(last_state == 25);
}

BOOST_AUTO_TEST_CASE(an_unreadable_snapshot_falls_back_to_an_older_one_or_the_events) {
  account.snapshot_every = 2;
  write_singly(5);
  for (const auto& [damaged, replayed] : {std::pair{4U, 3U}, {2U, 5U}}) {
    sync_wait(events->save_snapshot("k", {damaged, to_stored_bytes(1000)}));
    events->events_read = 0;
    BOOST_TEST(count_of(open()).value() == 5);
    BOOST_TEST(events->events_read == replayed);
    BOOST_TEST(mentions(last_crash, "snapshot " + std::to_string(damaged)));
  }
}

BOOST_AUTO_TEST_CASE(a_snapshot_that_cannot_be_saved_is_reported_and_fails_no_command) {
  account.snapshot_every = 1;
  events->refuses_snapshots = true;
  write_singly(2);
  BOOST_TEST(mentions(last_crash, "snapshot 2: no room"));
}

BOOST_AUTO_TEST_CASE(a_write_of_unknown_outcome_counts_exactly_as_the_journal_has_it) {
  using enum faulty_journal::fault;
  for (const auto& [how, kept] : {std::pair{before, 0}, {after, 10}, {late, 10}}) {
    account.key += '+';
    const counter actor = open();
    events->next_append = how;
    BOOST_TEST(failed_with(count_of(actor, 10), errc::journal_failed));
    if (how == late) BOOST_TEST(failed_with(count_of(actor, 1), errc::journal_failed));
    BOOST_TEST(count_of(actor, 1).value() == kept + 1);
    BOOST_TEST(count_of(open()).value() == kept + 1);
  }
}

BOOST_AUTO_TEST_CASE(a_second_writer_is_refused_and_stops) {
  const counter first = open();
  const counter second = open();
  BOOST_TEST(count_of(second).value() == 0);
  BOOST_TEST(count_of(first, 2).value() == 2);
  BOOST_TEST(failed_with(count_of(second, 5), errc::journal_conflict));
  BOOST_TEST(failed_with(count_of(second), errc::actor_stopped));
  BOOST_TEST(count_of(first, 1).value() == 3);
}

BOOST_AUTO_TEST_CASE(recovery_outlasts_a_journal_that_is_down_and_a_reset_recovers) {
  write_singly(2);
  events->reads_to_fail = 3;
  const counter actor = open({.on_crash = always(directive::reset)});
  BOOST_TEST(count_of(actor).value() == 2);
  BOOST_TEST(!count_of(actor, -1).ok());
  BOOST_TEST(count_of(actor, 1).value() == 3);
}

BOOST_AUTO_TEST_CASE(a_corrupt_or_missing_event_stops_the_actor_by_key_and_number) {
  write_singly(5);
  const auto without = [](std::uint64_t number) {
    return [number](records& page) {
      std::erase_if(page, [&](const journal_record& each) { return each.sequence == number; });
    };
  };
  const auto second_as = [](const std::string& data, bool is_sealed) {
    return [=](records& page) {
      page.at(1).data = data;
      if (is_sealed) page[1].checksum = page[1].right_checksum();
    };
  };
  const std::vector<std::pair<std::function<void(records&)>, std::string>> table{
      {without(1), "event 1: it is missing"},
      {without(3), "event 3: it is missing"},
      {without(5), "event 5: it is missing"},
      {second_as(to_stored_bytes(7), false), "event 2: it is corrupt"},
      {second_as("garbage", true), "event 2: it cannot be read"},
      {second_as(to_stored_bytes(std::string("text")), true), "event 2: the fold failed"}};
  for (const auto& [damage, words] : table) {
    events->damage = damage;
    const result<int> outcome = count_of(open({.on_crash = always(directive::resume)}), 1);
    BOOST_TEST(mentions(outcome.error(), "key \"k\", " + words));
    BOOST_TEST((outcome.error().cause()->code() == errc::journal_corrupt));
  }
  BOOST_TEST(last() == 5U);
}

BOOST_AUTO_TEST_CASE(an_event_of_an_older_shape_is_upgraded) {
  journal_record old{1, to_stored_bytes(2.0)};
  old.checksum = old.right_checksum();
  sync_wait(events->MemoryJournal::append("k", 0, {old}));
  account.upgrade = [](std::string_view stored) {
    return event(static_cast<int>(from_stored_bytes<double>(stored).value() * 100));
  };
  BOOST_TEST(count_of(open(), 1).value() == 201);
  BOOST_TEST(count_of(open()).value() == 201);
}

BOOST_AUTO_TEST_CASE(a_persistent_query_reads_only_what_is_new) {
  const persistent_query sum(events, account);
  BOOST_TEST(sum.get().value() == 0);
  const counter actor = open();
  for (const int total : {4, 8}) {
    BOOST_TEST(count_of(actor, 4).value() == total);
    BOOST_TEST(sum.get().value() == total);
  }
  BOOST_TEST(events->events_read == 4U + 2U + 4U);  // The two show that the history is the same.
  events->reads_to_fail = 1;
  BOOST_TEST(failed_with(sum.get(), errc::journal_failed));
}

BOOST_AUTO_TEST_CASE(a_persistent_query_passes_trimmed_events_only_by_a_snapshot_of_its_own_fold) {
  const persistent_query own_fold(events, account);
  account.snapshot_every = 4;
  const persistent_query same_fold(events, account);
  write_singly(1);
  BOOST_TEST(same_fold.get().value() == 1);
  write_singly(4);
  sync_wait(events->trim("k", 5));
  BOOST_TEST(same_fold.get().value() == 5);
  BOOST_TEST(failed_with(own_fold.get(), errc::journal_corrupt));
}

BOOST_AUTO_TEST_CASE(bad_options_and_bad_tags_are_refused_by_name) {
  account.tags = [](const event&) { return strings{"two\nlines"}; };
  BOOST_TEST(mentions(count_of(open(), 1).error(), "tag"));
  BOOST_TEST(last() == 0U);
  account.key.assign(1025, 'k');
  BOOST_TEST(refuses([&] { open(); }, "1025 bytes"));
  account = {.key = "k"};
  BOOST_TEST(refuses([&] { open(); }, "fold"));
}

BOOST_AUTO_TEST_CASE(a_snapshot_beyond_the_head_is_a_corrupt_journal_unless_it_is_damaged_itself) {
  for (const int head : {0, 3}) {
    account.key = "head " + std::to_string(head);
    events->forged.reset();
    write_singly(head);
    journal_record snapshot{5, to_stored_bytes(500)};
    events->forged = snapshot;
    BOOST_TEST(count_of(open()).value() == head);

    snapshot.checksum = snapshot.right_checksum();
    events->forged = snapshot;
    events->writes = 0;
    BOOST_TEST(!count_of(open(), 1));
    BOOST_TEST((last_crash.code() == errc::journal_corrupt && events->writes == 0));
    BOOST_TEST(mentions(last_crash, "event " + std::to_string(head + 1) + ": it is missing"));
    BOOST_TEST(failed_with(persistent_query(events, account).get(), errc::journal_corrupt));
  }
}

BOOST_AUTO_TEST_CASE(a_replay_holds_few_large_events_at_once) {
  struct watched_journal : MemoryJournal {
    using MemoryJournal::read;

    task<records> read(std::string_view key, std::uint64_t after, std::size_t limit,
                       page_bytes most) {
      records page = co_await MemoryJournal::read(key, after, limit, most);
      pages.push_back(page.size());
      co_return page;
    }

    std::vector<std::size_t> pages;
  };
  const auto large = std::make_shared<watched_journal>();
  for (std::uint64_t n = 1; n <= 5; ++n) {
    journal_record record{n, to_stored_bytes(std::string(std::size_t{2} << 20U, 'x'))};
    record.checksum = record.right_checksum();
    sync_wait(large->append("k", n - 1, {record}));
  }
  const event_source<int, std::string> count{
      .key = "k", .fold = [](int so_far, const std::string&) { return so_far + 1; }};
  BOOST_TEST(persistent_query(large, count).get().value() == 5);
  BOOST_TEST((large->pages == std::vector<std::size_t>{2, 2, 1}));
}

BOOST_AUTO_TEST_SUITE_END()

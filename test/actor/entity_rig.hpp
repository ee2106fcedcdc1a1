// Persistent counters, on a journal that a test can slow down and break.
#pragma once

#include <holdfast/memory_journal.hpp>

#include "actor_rig.hpp"

struct breakable_journal : MemoryJournal {
  task<void> append(std::string_view key, std::uint64_t after, std::vector<journal_record> events,
                    timer_writes timers = {}) {
    co_await reach();
    co_await MemoryJournal::append(key, after, std::move(events), std::move(timers));
    answer();
  }

  task<std::uint64_t> last_sequence(std::string_view key) const {
    co_await reach();
    co_return co_await MemoryJournal::last_sequence(key);
  }

  task<timer_claim> claim_timers(std::string_view family, calendar_time now, calendar_time until,
                                 std::size_t limit) {
    co_await reach();
    co_return co_await MemoryJournal::claim_timers(family, now, until, limit);
  }

  task<feed_page> read_feed(std::string_view tag, std::uint64_t after, std::size_t limit) {
    ++feed_reads;
    co_await reach();
    co_return co_await MemoryJournal::read_feed(tag, after, limit);
  }

  task<void> save_projection(std::string_view name, std::uint64_t from, journal_record saved) {
    bytes_saved += saved.data.size();
    co_await MemoryJournal::save_projection(name, from, std::move(saved));
    answer();
  }

  void answer() {
    if (answers_to_lose == 0) return;
    --answers_to_lose;
    throw std::runtime_error("no answer");
  }

  task<void> reach() const {
    if (latency > 0s) co_await sleep_for(latency);
    if (is_down) throw std::runtime_error("the journal is down");
  }

  time_span latency{};
  bool is_down = false;
  int answers_to_lose = 0;
  int feed_reads = 0;
  std::size_t bytes_saved = 0;
};

/// Sets or cancels a durable timer, which adds the number in its data.
struct plan {
  timer_change change;
  reply<int> to{};
};

using counters = entities<add, plan, reply<int>, timer_due>;
using planner = actor_ref<add, plan, reply<int>, timer_due>;

struct counter_commands {
  task<effect<int, int>> operator()(int, const add& command) const {
    if (command.pause > 0s) co_await sleep_for(command.pause);
    if (command.amount < 0) throw std::range_error("negative");
    effect<int, int> decided{.then = command.to};
    if (command.amount != 0) decided.events = {command.amount};
    co_return decided;
  }

  effect<int, int> operator()(int, const plan& command) const {
    return {.then = command.to, .timers = {command.change}};
  }

  void operator()(int sum, const reply<int>& to) const { to(sum); }

  effect<int, int> operator()(int, const timer_due& timer) const {
    ++*timers_seen;
    return {{std::stoi(timer.data)}};
  }

  std::shared_ptr<std::atomic<int>> timers_seen = std::make_shared<std::atomic<int>>(0);
};

struct entity_rig : actor_rig {
  counters open(const actor_parent& parent, entity_options options = {}) const {
    return spawn_entities<add, plan, reply<int>, timer_due>(parent, events, source, commands,
                                                            std::move(options));
  }

  static result<int> sum_of(const planner& actor) { return query<int>(actor, std::identity(), 1h); }

  static result<int> change(const planner& actor, const timer_change& given) {
    return query(actor, [&](reply<int> to) { return plan{given, std::move(to)}; }, 1h);
  }

  std::vector<int> stored(const std::string& id) const {
    std::vector<int> amounts;
    for (const journal_record& each : sync_wait(events->read("n/" + id, 0, 1'000'000))) {
      amounts.push_back(from_stored_bytes<int>(each.data).value());
    }
    return amounts;
  }

  const std::shared_ptr<breakable_journal> events = std::make_shared<breakable_journal>();
  event_source<int, int> source{.key = "n/", .fold = std::plus<>()};
  counter_commands commands;
};

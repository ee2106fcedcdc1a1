// Persistent actors that count for as long as a test breaks their database.
#pragma once

#include <holdfast/actor.hpp>

#include "journal_rig.hpp"

class steady_writers {
 public:
  /// Two actors on each journal.
  explicit steady_writers(const std::vector<std::shared_ptr<PostgresJournal>>& journals)
      : acknowledged_(2 * journals.size()) {
    for (std::size_t who = 0; who < acknowledged_.size(); ++who) {
      threads_.emplace_back([this, who, events = journals[who / 2]](const std::stop_token& done) {
        write(who, events, done);
      });
    }
  }

  /// Until each has had more events acknowledged.
  void wait_for_progress() const {
    for (const std::atomic<int>& each : acknowledged_) {
      wait_until([&, before = each.load()] { return each > before + 10 || wrong != 0; });
    }
  }

  void wait_for_failure() const {
    wait_until([&, before = unknown.load()] { return unknown > before || wrong != 0; });
  }

  void finish() { threads_.clear(); }

  std::atomic<int> unknown{0};  ///< Commands that failed, and so may have been stored.
  std::atomic<int> wrong{0};    ///< Events that were lost or doubled, and actors that stopped.

 private:
  void write(std::size_t who, const std::shared_ptr<PostgresJournal>& events,
             const std::stop_token& done) {
    const event_source<int, int> sum{
        .key = std::to_string(who), .fold = std::plus<>(), .snapshot_every = 25};
    const auto actor = spawn_persistent<reply<int>>(
        actors_, events, sum, [](int, const reply<int>& to) { return effect<int, int>{{1}, to}; },
        {.restarts = {.limit = 100'000, .max_delay = 50ms}});
    int least = 0;  // What the journal must hold, and what it may.
    int most = 0;
    while (!done.stop_requested()) {
      const result<int> count = query<int>(actor, std::identity(), 1min);
      ++most;
      ++(count ? acknowledged_[who] : unknown);
      wrong += int{count ? *count <= least || *count > most
                         : count.error().code() != errc::journal_failed};
      if (count) least = most = *count;
      if (!count) std::this_thread::sleep_for(10ms);
    }
    // With no snapshots, so that every event must be there.
    const persistent_query replay(events, event_source<int, int>{.key = sum.key, .fold = sum.fold});
    result<int> stored = replay.get();
    while (failed_with(stored, errc::journal_failed)) stored = replay.get();
    wrong += int{!stored || *stored < least || *stored > most || least == 0};
  }

  actor_system actors_{{.threads = 2, .on_crash_report = {}}};
  std::vector<std::atomic<int>> acknowledged_;
  std::vector<std::jthread> threads_;
};

// Persistent actors, entities and projections on SQL. Times are for one event or one message.
#include <holdfast/actor.hpp>
#include <holdfast/postgres_journal.hpp>
#include <holdfast/sql/postgres_connection.hpp>
#include <holdfast/sql/sqlite_connection.hpp>
#include <holdfast/sqlite_journal.hpp>

#include <latch>

#include "actor_loads.hpp"
#include "heap.hpp"
#include "schema_1_journal.hpp"
#include "support/postgres_server.hpp"

using namespace holdfast;

namespace {

enum class database { sqlite, postgres };

/// An empty database, whose commits are synced.
class place {
 public:
  explicit place(database kind) : kind_(kind) {
    if (kind == database::postgres)
      server().ask("DROP SCHEMA public CASCADE; CREATE SCHEMA public");
  }

  std::shared_ptr<sql_journal> journal() const {
    if (kind_ == database::sqlite)
      return std::make_shared<SqliteJournal>(SqliteJournal::options{
          .path = file_, .table_prefix = "", .no_other_program_writes = true});
    return std::make_shared<PostgresJournal>(PostgresJournal::options{server().url(), ""});
  }

  std::shared_ptr<schema_1_journal> baseline() {
    using detail::postgres_connection, detail::sqlite_connection;
    if (kind_ == database::sqlite) {
      return std::make_shared<schema_1_journal>(
          sqlite_connection::dialect, std::make_unique<sqlite_connection>(file_, forever, true));
    }
    return std::make_shared<schema_1_journal>(
        postgres_connection::dialect,
        std::make_unique<postgres_connection>(server().url(), "", detail::postgres_role::any,
                                              std::chrono::seconds(5), writer_));
  }

 private:
  static const postgres_server& server() {
    static const postgres_server shared;
    [[maybe_unused]] static const bool syncs = (shared.set("fsync", "on"), true);
    return shared;
  }

  database kind_;
  scratch_folder folder_;
  std::string file_ = folder_.path + "/journal";
  detail::postgres_writer writer_;
};

event_source<int, int> sum_at(std::string key, bool is_tagged) {
  event_source<int, int> sum{.key = std::move(key), .fold = std::plus<>()};
  if (is_tagged) sum.tags = [](int) { return std::vector<std::string>{"order"}; };
  return sum;
}

/// A number is that many events; the rest only read.
constexpr overloaded commands{
    [](int, int count) { return effect<int, int>{std::vector(count, 1)}; },
    [](int, std::latch* stored) {
      return effect<int, int>{{1}, [stored](int) { stored->count_down(); }};
    },
    [](int, std::monostate) {}, [](int sum, const reply<int>& to) { to(sum); }};

using summing = actor_ref<int, std::latch*, std::monostate, reply<int>>;

template <journal Journal>
summing open_sum(const actor_system& actors, const std::shared_ptr<Journal>& events,
                 const event_source<int, int>& sum) {
  return spawn_persistent<int, std::latch*, std::monostate, reply<int>>(
      actors, events, sum, commands, {.mailbox_size = messages_at_once + 1});
}

auto open_sums(const actor_system& actors, const std::shared_ptr<sql_journal>& events) {
  return spawn_entities<std::monostate, reply<int>>(
      actors, events, sum_at("order/", false), commands,
      {.mailbox_size = messages_at_once + 1, .always_catches_up = false});
}

int sum_of(const actor_ref<reply<int>>& actor) {
  return query<int>(actor, std::identity(), forever).value();
}

void commit_by_hand(benchmark::State& state) {
  const scratch_folder folder;
  detail::sqlite_connection db(folder.path + "/journal", forever, true);  // As the journal is.
  db.execute("CREATE TABLE events (sequence INTEGER PRIMARY KEY, data BLOB)");
  const std::string insert = "INSERT INTO events VALUES (NULL, 'hf1:int\n1')";
  while (state.KeepRunning()) db.execute(insert);
}

/// Its arguments are the number of actors, and whether their events have a tag.
template <journal Journal>
void keep_appending(benchmark::State& state, const std::shared_ptr<Journal>& events) {
  const int writers = static_cast<int>(state.range(0));
  const int at_once = 20 * writers;
  const actor_system actors({.threads = actor_threads});
  std::vector<summing> all(writers);
  for (int n = 0; n < writers; ++n) {
    all[n] = open_sum(actors, events, sum_at(std::to_string(n), state.range(1) != 0));
    sum_of(all[n]);
  }
  while (state.KeepRunningBatch(at_once)) {
    std::latch stored(at_once);
    for (int n = 0; n < at_once; ++n) dispatch(all[n % writers], &stored);
    stored.wait();
  }
}

void append(benchmark::State& state, database kind) {
  const place empty(kind);
  keep_appending(state, empty.journal());
}

void append_schema_1(benchmark::State& state, database kind) {
  place empty(kind);
  keep_appending(state, empty.baseline());
}

void migration(benchmark::State& state, database kind) {
  place old(kind);
  old.baseline()->fill(state.range(0));
  while (state.KeepRunningBatch(state.range(0))) sync_wait(old.journal()->last_sequence("k"));
}

enum class reader { recovery, all_events, one_tag };

void replay(benchmark::State& state, database kind, reader how) {
  constexpr int at_once = 10'000;
  const place empty(kind);
  const std::shared_ptr<sql_journal> events = empty.journal();
  const actor_system actors({.threads = actor_threads});
  std::size_t peak = 0;
  const auto add = [&peak](int so_far, int amount) {
    if (so_far % at_once == 0) peak = std::max(peak, bytes_in_use());
    return so_far + amount;
  };
  event_source<int, int> sum = sum_at("sum", true);
  sum.fold = add;
  const summing writer = open_sum(actors, events, sum);
  for (int stored = 0; stored < state.range(0); stored += at_once) dispatch(writer, at_once);
  sum_of(writer);
  sync_wait(events->last_sequence("sum"));  // By when its thread has let go of the appends.

  const auto open_reader = [&]() -> actor_ref<reply<int>> {
    if (how == reader::recovery) return open_sum(actors, events, sum);
    return spawn_projection(
        actors, events, {.name = "sum"}, event_feed<int>{how == reader::one_tag ? "order" : ""}, 0,
        [add](int so_far, const recorded<int>& each) { return add(so_far, each.event); });
  };
  const std::size_t before = peak = bytes_in_use();
  while (state.KeepRunningBatch(state.range(0))) {
    if (sum_of(open_reader()) != state.range(0)) state.SkipWithError("an event was lost");
  }
  state.counters["peak_bytes"] = double(peak - before);
}

template <std::invocable Find>
void keep_sending(benchmark::State& state, Find find) {
  sum_of(find());
  while (state.KeepRunningBatch(messages_at_once)) {
    for (int sent = 0; sent < messages_at_once; ++sent) {
      if (!dispatch(find(), std::monostate())) state.SkipWithError("a message was refused");
    }
    sum_of(find());
  }
}

enum class receiver { persistent_actor, by_reference, by_id };

void entity_message(benchmark::State& state, receiver how) {
  const place empty(database::sqlite);
  const std::shared_ptr<sql_journal> events = empty.journal();
  const actor_system actors({.threads = actor_threads});
  const auto family = open_sums(actors, events);
  for (int id = 0; id < 1000; ++id) dispatch(family[std::to_string(id)], std::monostate());
  sum_of(family["999"]);
  if (how == receiver::by_id) return keep_sending(state, [&] { return family["42"]; });
  actor_ref<std::monostate, reply<int>> kept = family["42"];
  if (how == receiver::persistent_actor) kept = open_sum(actors, events, sum_at("sum", false));
  keep_sending(state, [&]() -> const auto& { return kept; });
}

// Each id is sent one message, and 10,000 may be live.
void entity_ids(benchmark::State& state) {
  const place empty(database::sqlite);
  const actor_system actors({.threads = actor_threads});
  const auto family = open_sums(actors, empty.journal());
  const std::size_t before = bytes_in_use();
  while (state.KeepRunningBatch(state.range(0))) {
    for (int id = 0; id < state.range(0); ++id) {
      const auto entity = family[std::to_string(id)];
      id % 100 == 99 ? static_cast<void>(sum_of(entity))
                     : wait_send(entity, std::monostate()).value();
    }
  }
  state.counters["bytes"] = double(bytes_in_use() - before);
}

void append_loads(benchmark::internal::Benchmark* cases) {
  cases->ArgsProduct({{1, 100}, {0, 1}})->UseRealTime();
}

void once(benchmark::internal::Benchmark* cases) {
  cases->Arg(100'000)->UseRealTime()->Iterations(1);
}

}  // namespace

BENCHMARK(commit_by_hand)->Apply(in_real_time);
BENCHMARK_CAPTURE(append, SQLite, database::sqlite)->Apply(append_loads);
BENCHMARK_CAPTURE(append, PostgreSQL, database::postgres)->Apply(append_loads);
BENCHMARK_CAPTURE(append_schema_1, SQLite, database::sqlite)->Apply(append_loads);
BENCHMARK_CAPTURE(append_schema_1, PostgreSQL, database::postgres)->Apply(append_loads);
BENCHMARK_CAPTURE(replay, SQLite_recovery, database::sqlite, reader::recovery)
    ->Apply(once)
    ->Arg(1'000'000);
BENCHMARK_CAPTURE(replay, SQLite_all, database::sqlite, reader::all_events)
    ->Apply(once)
    ->Arg(1'000'000);
BENCHMARK_CAPTURE(replay, SQLite_tag, database::sqlite, reader::one_tag)->Apply(once);
BENCHMARK_CAPTURE(replay, PostgreSQL_recovery, database::postgres, reader::recovery)->Apply(once);
BENCHMARK_CAPTURE(replay, PostgreSQL_all, database::postgres, reader::all_events)->Apply(once);
BENCHMARK_CAPTURE(replay, PostgreSQL_tag, database::postgres, reader::one_tag)->Apply(once);
BENCHMARK_CAPTURE(migration, SQLite, database::sqlite)->Apply(once);
BENCHMARK_CAPTURE(migration, PostgreSQL, database::postgres)->Apply(once);
BENCHMARK_CAPTURE(entity_message, actor, receiver::persistent_actor)->Apply(in_real_time);
BENCHMARK_CAPTURE(entity_message, reference, receiver::by_reference)->Apply(in_real_time);
BENCHMARK_CAPTURE(entity_message, id, receiver::by_id)->Apply(in_real_time);
BENCHMARK(entity_ids)->Arg(10'000)->Arg(1'000'000)->UseRealTime()->Iterations(1);

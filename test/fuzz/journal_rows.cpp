// A journal with damaged rows gives the whole fold, or says that it is corrupt. It never skips.
//
// The input is a list of damages to a real SQLite journal of six events and one snapshot.
#include <holdfast/actor.hpp>
#include <holdfast/sqlite_journal.hpp>

#include <fuzzer/FuzzedDataProvider.h>
#include <sqlite3.h>

#include "../support/child_process.hpp"
#include "target.hpp"

using namespace holdfast;

namespace {

class damaged_journal {
 public:
  static constexpr std::string_view whole = "123456";

  damaged_journal() {
    std::vector<journal_record> events;
    for (int number = 1; number <= 6; ++number)
      events.push_back(sealed(number, to_stored_bytes(number)));
    sync_wait(journal_->append("k", 0, events));
    sync_wait(journal_->save_snapshot("k", sealed(3, to_stored_bytes(std::string("123")))));
    sqlite3* opened = nullptr;
    sqlite3_open(path_.c_str(), &opened);
    db_.reset(opened);
    execute("PRAGMA synchronous = OFF");
    for (const std::string table : tables)
      execute(("CREATE TEMP TABLE sound_" + table).append(" AS SELECT * FROM ").append(table));
  }

  void mend() {
    for (const std::string table : tables) {
      execute("DELETE FROM " + table);
      execute(("INSERT INTO " + table).append(" SELECT * FROM sound_").append(table));
    }
  }

  /// The head stays right or too high, since nothing could tell a lower one from a shorter history.
  void damage(FuzzedDataProvider& input) {
    const std::string row =
        " WHERE sequence = " + std::to_string(input.ConsumeIntegralInRange(1, 6));
    const std::string value = input.PickValueInArray(
        {"$1", "CAST($1 AS TEXT)", "CAST($1 AS INTEGER)", "CAST($1 AS REAL)"});
    const std::string change =
        input.PickValueInArray({"events SET sequence", "events SET data", "events SET checksum",
                                "events SET tags", "snapshots SET sequence", "snapshots SET data",
                                "snapshots SET checksum", "heads SET sequence", ""});
    if (change.empty()) return execute("DELETE FROM events" + row);
    const std::string given = change.starts_with("heads") ? "max(6, " + value + ')' : value;
    execute("UPDATE OR REPLACE " + change + " = " + given + row, input.ConsumeRandomLengthString());
  }

  result<std::string> fold(std::uint64_t snapshot_every, std::size_t page_size) const {
    const event_source<std::string, int> source{
        .key = "k",
        .fold = [](std::string state, int event) { return state += std::to_string(event); },
        .snapshot_every = snapshot_every,
        .page_size = page_size};
    return persistent_query(journal_, source).get();
  }

 private:
  static constexpr std::array tables{"heads", "events", "snapshots"};

  static journal_record sealed(int number, std::string data) {
    journal_record record{static_cast<std::uint64_t>(number), std::move(data)};
    record.checksum = record.right_checksum();
    return record;
  }

  void execute(const std::string& sql, const std::string& bytes = {}) {
    sqlite3_stmt* statement = nullptr;
    sqlite3_prepare_v2(db_.get(), sql.c_str(), -1, &statement, nullptr);
    sqlite3_bind_blob64(statement, 1, bytes.data(), bytes.size(), SQLITE_STATIC);
    require(sqlite3_step(statement) == SQLITE_DONE, sql);
    sqlite3_finalize(statement);
  }

  scratch_folder folder_;
  std::string path_ = folder_.path + "/journal.db";
  std::shared_ptr<SqliteJournal> journal_ =
      std::make_shared<SqliteJournal>(SqliteJournal::options{.path = path_, .table_prefix = ""});
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> db_{nullptr, sqlite3_close};
};

}  // namespace

void check(std::string_view input) {
  static damaged_journal journal;
  FuzzedDataProvider choices(reinterpret_cast<const std::uint8_t*>(input.data()), input.size());
  const bool uses_snapshots = choices.ConsumeBool();
  const auto page_size = choices.ConsumeIntegralInRange<std::size_t>(1, 7);
  journal.mend();
  int damages = 0;
  for (; choices.remaining_bytes() != 0 && damages < 8; ++damages) journal.damage(choices);

  const result<std::string> state = journal.fold(uses_snapshots ? 3 : 0, page_size);
  if (state) return require(*state == damaged_journal::whole, "the fold is " + *state);
  require(damages != 0 && state.error().code() == errc::journal_corrupt, state.error().message());
}

// The journal's transactions on PostgreSQL. Behind a pooler each may get another session, or
// another server, so each brings its own settings and leaves none behind.
#pragma once

#include <holdfast/sql/postgres_link.hpp>
#include <holdfast/sql/postgres_text.hpp>

namespace holdfast::detail {

/// How long a statement may take, and the settings that hold the server to that.
struct postgres_limits {
  static constexpr std::size_t small_statement = std::size_t{32} << 10U;

  // A second more for each 4 MiB, or a large record would fail every time.
  time_span time_for(std::size_t bytes) const {
    if (bytes <= small_statement || timeout >= std::chrono::hours(24)) return timeout;
    return std::chrono::nanoseconds(timeout) + std::chrono::milliseconds(bytes >> 12U);
  }

  static std::string local(const std::string& name, std::chrono::nanoseconds limit) {
    using namespace std::chrono;
    const auto rounded = ceil<milliseconds>(std::min<nanoseconds>(limit, hours(24)));
    return "set_config('" + name + "', '" + std::to_string(rounded.count()) + "', true)";
  }

  // The limits release the locks of a client that has frozen or given up. The one for a lock ends
  // before the client's own, so that the server can say what the matter is. With stale statistics
  // the planner would gather and sort all of a key's events for each page.
  std::string settings(std::size_t bytes) const {
    return "SELECT pg_is_in_recovery(), current_setting('transaction_read_only')::bool, " +
           local("statement_timeout", time_for(bytes)) + ", " +
           local("idle_in_transaction_session_timeout", time_for(bytes)) + ", " +
           local("lock_timeout", std::chrono::nanoseconds(timeout) - timeout / 10) +
           ", set_config('enable_bitmapscan', 'off', true)";
  }

  time_span timeout;  ///< For a small statement.
};

/// What one journal's connections share.
struct postgres_writer {
  std::uint64_t id = 0;
  bool has_committed = false;
  bool has_unfinished_write = false;
};

/// The kind of server that a connection insists on.
enum class postgres_role { any, writable_once_written, writable, primary };

class postgres_connection final : public sql_connection {
 public:
  // Keys and tags are BYTEA, since TEXT holds neither a zero byte nor invalid UTF-8.
  static constexpr sql_dialect dialect{
      "BYTEA",
      "BYTEA",
      "",
      "SELECT 1 FROM pg_class WHERE relname = convert_from($1, 'UTF8')::name"
      " AND relnamespace IN (SELECT oid FROM pg_namespace WHERE nspname = "
      "ANY(current_schemas(false)))",
      "BEGIN ISOLATION LEVEL READ COMMITTED",
      "SELECT pg_advisory_xact_lock(hashtext('holdfast schema'))"};

  // A wrong server is left in mid-transaction, so that a pooler drops its connection to it too.
  postgres_connection(const std::string& address, const std::string& password, postgres_role role,
                      time_span timeout, postgres_writer& writer)
      : link_(address, password, timeout), role_(role), limits_{timeout}, writer_(writer) {
    require_role(
        link_.run_script(dialect.begin + ("; " + limits_.settings(0)), limits_.timeout).at(1));
    link_.run_script("ROLLBACK", limits_.timeout);
  }

  std::size_t execute(const std::string& sql, std::initializer_list<sql_value> values = {},
                      const sql_row_reader& read = {}) override {
    if (sql == dialect.begin) {
      begin();
    } else if (sql == "COMMIT") {
      commit();
    } else if (is_begin_put_off_ || link_.is_in_transaction()) {
      return write(sql, values, read);
    } else {
      postgres_link::read_rows(select(sql, values, 0), read);
    }
    return 0;
  }

  void select_records(const std::string& sql, std::initializer_list<sql_value> values,
                      std::size_t max_bytes, const sql_row_reader& read) override {
    select_page(sql, "", "", values, max_bytes, read);
  }

  void select_feed(const std::string& sql, std::initializer_list<sql_value> values,
                   std::size_t max_bytes, const sql_row_reader& read) override {
    // Any other join would pass all events to find those of a tag.
    const char* const by_index =
        ", set_config('enable_hashjoin', 'off', true), set_config('enable_mergejoin', 'off', true)";
    select_page(sql, "key, number, time, ", by_index, values, max_bytes, read);
  }

  // Small rows go in one round trip with the commit.
  void insert(const std::string& sql, std::initializer_list<sql_value> values) override {
    if (size_of(values) > small_statement / 2) {
      write(sql, values, {});
      return;
    }
    put_off_.add(sql, values);
    if (put_off_.bytes() > small_statement) send_inserts();
  }

  void prepare_to_rewrite(const std::string& table) override {
    const auto bytes = number("SELECT pg_total_relation_size(convert_from($1, 'UTF8')::regclass)",
                              {sql_text{table}});
    allow_for(8 * bytes.value_or(0));
  }

  void make_positions(const std::string& counter, std::uint64_t last,
                      const std::string& events) override {
    execute("CREATE SEQUENCE " + counter + " MINVALUE 0 START " + std::to_string(last) +
            " OWNED BY " + events + ".position");
    execute("SELECT nextval(tableoid::regclass) FROM " + counter);
    execute("ALTER TABLE " + events + " ALTER position SET NOT NULL");
  }

  // Logical replication copies the tables, and leaves the sequence behind.
  void mend_positions(const std::string& counter, const std::string& highest) override {
    highest_position_ = highest;
    const auto may = [&](const std::string& right) {
      return number(
                 "SELECT 1::bigint WHERE NOT current_setting('transaction_read_only')::bool"
                 " AND has_sequence_privilege(convert_from($1, 'UTF8'), '" +
                     right + "')",
                 {sql_text{counter}})
          .has_value();
    };
    const std::string lag_query = postgres_text::lag_of_positions(counter, highest);
    if (!may("USAGE, UPDATE") || !number(lag_query)) return;
    const bool may_set = may("UPDATE");
    const std::string set = "SELECT setval(tableoid::regclass, (" + highest + ")) FROM " + counter;
    const std::string skip =
        "SELECT max(nextval(s.tableoid::regclass)) FROM " + counter + " s, generate_series(1, $1)";
    for (std::uint64_t lag = 1; lag != 0;) {
      begin();
      execute(dialect.lock_schema);  // Or a second process could set it back.
      lag = number(lag_query).value_or(0);
      if (lag != 0 && may_set) execute(set);
      if (lag != 0 && !may_set) execute(skip, {std::min(lag, most_skipped_at_once)});
      commit();
    }
  }

  // A pooler can change servers under a connection. The failure makes the journal connect again.
  std::vector<std::uint64_t> take_positions(const std::string& counter,
                                            std::uint64_t count) override {
    std::vector<std::uint64_t> taken;
    write(postgres_text::take_positions(counter, highest_position_), {count}, [&](auto row) {
      taken.push_back(number_in(row[0]));
      if (taken.back() <= number_in(row[1])) throw positions_behind(counter);
    });
    return taken;
  }

  std::uint64_t settled_position(const std::string& counter) override {
    std::optional<std::uint64_t> settled;
    execute(postgres_text::settled_position(counter, highest_position_), {}, [&](auto row) {
      if (number_in(row[1]) != 0) throw positions_behind(counter);
      settled = number_in(row[0]);
    });
    if (settled) return *settled;
    throw postgres_error("the server is a standby, and only a primary serves events by position");
  }

  void delete_records(const std::string& from, std::initializer_list<sql_value> values) override {
    std::size_t bytes = 0;
    write("SELECT sum(pg_column_size(data))" + from, values,
          [&](auto row) { bytes = number_in(row[0]); });
    allow_for(bytes);
    write("DELETE" + from, values, {});
  }

  bool is_alive() noexcept override { return link_.is_alive(); }

 private:
  static constexpr std::size_t small_statement = postgres_limits::small_statement;
  static constexpr std::size_t small_page = std::size_t{256} << 10U;

  static constexpr std::uint64_t most_skipped_at_once = 100'000;

  static postgres_error positions_behind(const std::string& counter) {
    return postgres_error("the sequence " + counter +
                          " is behind the stored positions, until a "
                          "journal that may write connects");
  }

  static std::size_t number_in(std::string_view text) {
    return codec<std::size_t>::decode(text).value_or(0);
  }

  static std::size_t size_of(std::initializer_list<sql_value> values) {
    std::size_t bytes = 0;
    for (const sql_value& value : values) bytes += bytes_in(value).size();
    return bytes;
  }

  void require_role(const postgres_link::answer& to_settings) const {
    if (role_ == postgres_role::any) return;
    if (role_ == postgres_role::writable_once_written && !writer_.has_committed) return;
    const auto says = [&](int column) { return *PQgetvalue(to_settings.get(), 0, column) == 't'; };
    if (says(0)) throw postgres_error("the server is a standby");
    if (says(1) && role_ != postgres_role::primary) throw postgres_error("the server is read-only");
  }

  void begin() {
    writer_.has_unfinished_write = true;
    allowed_ = written_ = 0;
    is_begin_put_off_ = true;
  }

  /// Gives the answer to `first`, a statement that goes in the same round trip, if there is one.
  postgres_link::answer send_begin(const std::string& first = {}) {
    is_begin_put_off_ = false;
    const std::string durably =
        ", set_config('client_min_messages', 'warning', true), CASE"
        " WHEN current_setting('synchronous_commit') <> 'remote_apply'"
        " THEN set_config('synchronous_commit', 'on', true) END; ";
    std::vector<postgres_link::answer> answers = link_.run_script(
        dialect.begin + ("; " + limits_.settings(0)) + durably + first, limits_.timeout);
    require_role(answers.at(1));
    return std::move(answers.back());
  }

  void allow_for(std::size_t bytes) {
    if (is_begin_put_off_) send_begin();
    written_ += bytes;
    if (bytes <= std::max(allowed_, small_statement)) return;
    link_.run_script(limits_.settings(bytes), limits_.time_for(allowed_));
    allowed_ = bytes;
  }

  std::size_t write(const std::string& sql, std::initializer_list<sql_value> values,
                    const sql_row_reader& read) {
    if (put_off_.bytes() != 0) send_inserts();
    const std::size_t bytes = size_of(values);
    if (is_begin_put_off_ && !read && bytes <= small_statement / 2) {
      return number_in(PQcmdTuples(send_begin(postgres_text::with_values(sql, values)).get()));
    }
    allow_for(bytes);
    const postgres_link::answer done =
        link_.run(sql, values, bytes > small_statement, limits_.time_for(allowed_));
    postgres_link::read_rows(done, read);
    return number_in(PQcmdTuples(done.get()));
  }

  std::string take_inserts() {
    if (is_begin_put_off_) send_begin();
    written_ += put_off_.bytes();
    return put_off_.take_script();
  }

  void send_inserts() { link_.run_script(take_inserts(), limits_.time_for(allowed_)); }

  // A commit waits for a synchronous standby past every timeout, and past its client's leaving. It
  // keeps its locks meanwhile, so this lock stops the journal's next one from joining it. To cancel
  // it instead would show readers events that a failover can still take back.
  void commit() {
    const std::string script =
        take_inserts() + "SELECT pg_advisory_xact_lock(" + std::to_string(writer_.id) + "); COMMIT";
    link_.run_script(script, limits_.time_for(written_));
    if (!link_.warning().empty()) {  // If someone else cancels that wait, it reports success.
      throw postgres_error("the commit is not confirmed: " + link_.warning());
    }
    writer_.has_committed = true;
    writer_.has_unfinished_write = false;
  }

  // A script is one transaction and one round trip. It answers in binary only through a cursor.
  // It names its isolation level, since a standby refuses a default of serializable.
  postgres_link::answer select(const std::string& sql, std::initializer_list<sql_value> values,
                               std::size_t bytes, const char* more_settings = "") {
    std::vector<postgres_link::answer> answers = link_.run_script(
        "SET LOCAL TRANSACTION ISOLATION LEVEL READ COMMITTED; " + limits_.settings(bytes) +
            more_settings + "; DECLARE holdfast BINARY NO SCROLL CURSOR FOR " +
            postgres_text::with_values(sql, values) + "; FETCH ALL FROM holdfast",
        limits_.time_for(bytes));
    require_role(answers.at(1));
    return std::move(answers.back());
  }

  // The first try brings a small page whole. Of a large one it brings the size, to allow time for.
  void select_page(const std::string& sql, const char* more_columns, const char* more_settings,
                   std::initializer_list<sql_value> values, std::size_t max_bytes,
                   const sql_row_reader& read) {
    for (std::size_t expected = 0;;) {
      const std::size_t room = std::max(expected, small_page);
      const postgres_link::answer page =
          select(postgres_text::page_of(sql, more_columns, max_bytes, room), values, expected,
                 more_settings);
      const int count = PQntuples(page.get());
      if (count == 0) return;
      postgres_link::read_rows(
          page, [&](auto row) { expected = number_in(row.back()); }, count - 1);
      if (expected <= room) return postgres_link::read_rows(page, read);
    }
  }

  postgres_link link_;
  const postgres_role role_;
  const postgres_limits limits_;
  postgres_writer& writer_;
  std::string highest_position_;
  std::size_t allowed_ = 0;  // The size of statement that this transaction's limits suit.
  std::size_t written_ = 0;  // By this transaction.
  postgres_text::batched_inserts put_off_;
  bool is_begin_put_off_ = false;
};

}  // namespace holdfast::detail

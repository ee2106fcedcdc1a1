// The journal's transactions on PostgreSQL. Behind a pooler each may get another session, or
// another server, so each brings its own settings and leaves none behind.
#pragma once

#include <holdfast/sql/postgres_link.hpp>

#include <boost/algorithm/hex.hpp>

namespace holdfast::detail {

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
  postgres_connection(const std::string& address, postgres_role role, time_span timeout,
                      postgres_writer& writer)
      : link_(address, timeout), role_(role), timeout_(timeout), writer_(writer) {
    require_role(link_.run_script("BEGIN; " + settings(0), timeout_).at(1));
    link_.run_script("ROLLBACK", timeout_);
  }

  std::size_t execute(const std::string& sql, std::initializer_list<sql_value> values = {},
                      const sql_row_reader& read = {}) override {
    if (sql == dialect.begin) {
      begin();
    } else if (sql == "COMMIT") {
      commit();
    } else if (link_.is_in_transaction()) {
      return write(sql, values, read);
    } else {
      postgres_link::read_rows(select(sql, values, 0), read);
    }
    return 0;
  }

  // The first try brings a small page whole. Of a large one it brings the size, to allow time for.
  void select_records(const std::string& sql, std::initializer_list<sql_value> values,
                      std::size_t max_bytes, const sql_row_reader& read) override {
    for (std::size_t expected = 0;;) {
      const std::size_t room = std::max(expected, small_page);
      const postgres_link::answer page = select(page_of(sql, max_bytes, room), values, expected);
      const int count = PQntuples(page.get());
      if (count == 0) return;
      postgres_link::read_rows(
          page, [&](auto row) { expected = number_in(row.back()); }, count - 1);
      if (expected <= room) return postgres_link::read_rows(page, read);
    }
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
  static constexpr std::size_t small_statement = std::size_t{32} << 10U;
  static constexpr std::size_t small_page = std::size_t{256} << 10U;

  static std::size_t number_in(std::string_view text) {
    return codec<std::size_t>::decode(text).value_or(0);
  }

  // A second more for each 4 MiB, or a large record would fail every time.
  time_span time_for(std::size_t bytes) const {
    if (bytes <= small_statement || timeout_ >= std::chrono::hours(24)) return timeout_;
    return std::chrono::nanoseconds(timeout_) + std::chrono::milliseconds(bytes >> 12U);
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
           local("lock_timeout", std::chrono::nanoseconds(timeout_) - timeout_ / 10) +
           ", set_config('enable_bitmapscan', 'off', true)";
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
    const std::string durably =
        ", set_config('client_min_messages', 'warning', true), CASE"
        " WHEN current_setting('synchronous_commit') <> 'remote_apply'"
        " THEN set_config('synchronous_commit', 'on', true) END";
    require_role(link_.run_script(dialect.begin + ("; " + settings(0)) + durably, timeout_).at(1));
  }

  void allow_for(std::size_t bytes) {
    written_ += bytes;
    if (bytes <= std::max(allowed_, small_statement)) return;
    link_.run_script(settings(bytes), time_for(allowed_));
    allowed_ = bytes;
  }

  std::size_t write(const std::string& sql, std::initializer_list<sql_value> values,
                    const sql_row_reader& read) {
    std::size_t bytes = 0;
    for (const sql_value& value : values) bytes += bytes_in(value).size();
    allow_for(bytes);
    const postgres_link::answer done =
        link_.run(sql, values, bytes > small_statement, time_for(allowed_));
    postgres_link::read_rows(done, read);
    return number_in(PQcmdTuples(done.get()));
  }

  // A commit waits for a synchronous standby past every timeout, and past its client's leaving. It
  // keeps its locks meanwhile, so this lock stops the journal's next one from joining it. To cancel
  // it instead would show readers events that a failover can still take back.
  void commit() {
    link_.run_script("SELECT pg_advisory_xact_lock(" + std::to_string(writer_.id) + "); COMMIT",
                     time_for(written_));
    if (!link_.warning().empty()) {  // If someone else cancels that wait, it reports success.
      throw postgres_error("the commit is not confirmed: " + link_.warning());
    }
    writer_.has_committed = true;
    writer_.has_unfinished_write = false;
  }

  // A script is one transaction and one round trip. It answers in binary only through a cursor.
  postgres_link::answer select(const std::string& sql, std::initializer_list<sql_value> values,
                               std::size_t bytes) {
    std::vector<postgres_link::answer> answers =
        link_.run_script(settings(bytes) + "; DECLARE holdfast BINARY NO SCROLL CURSOR FOR " +
                             with_values(sql, values) + "; FETCH ALL FROM holdfast",
                         time_for(bytes));
    require_role(answers.at(0));
    return std::move(answers.back());
  }

  // A script takes no parameters. As digits and hexadecimal, no value can be taken for SQL.
  static std::string with_values(const std::string& sql, std::initializer_list<sql_value> values) {
    std::string filled;
    bool is_in_name = false;
    for (std::size_t at = 0; at < sql.size(); ++at) {
      if (sql[at] == '"') is_in_name = !is_in_name;
      if (sql[at] != '$' || is_in_name) {
        filled += sql[at];
        continue;
      }
      const sql_value& value = std::data(values)[sql[++at] - '1'];
      const auto* number = std::get_if<std::uint64_t>(&value);
      filled +=
          number != nullptr
              ? std::to_string(as_bigint(*number))
              : "decode('" + boost::algorithm::hex(std::string(bytes_in(value))) + "', 'hex')";
    }
    return filled;
  }

  // Each row ends with the bytes so far, and has its contents only while those are within `room`.
  static std::string page_of(const std::string& sql, std::size_t max_bytes, std::size_t room) {
    const std::string fits = "CASE WHEN so_far <= " + std::to_string(room);
    return "SELECT sequence, " + fits + " THEN data END, checksum, " + fits +
           " THEN tags END, so_far FROM (SELECT *, sum(size) OVER (ORDER BY sequence"
           " ROWS UNBOUNDED PRECEDING) AS so_far"
           " FROM (SELECT *, octet_length(data) + octet_length(tags) AS size FROM (" +
           sql + ") chosen) sized) summed WHERE so_far = size OR so_far - size < " +
           std::to_string(as_bigint(max_bytes)) + " ORDER BY sequence";
  }

  postgres_link link_;
  const postgres_role role_;
  const time_span timeout_;
  postgres_writer& writer_;
  std::size_t allowed_ = 0;  // The size of statement that this transaction's limits suit.
  std::size_t written_ = 0;  // By this transaction.
};

}  // namespace holdfast::detail

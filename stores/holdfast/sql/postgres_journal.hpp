// A journal in PostgreSQL, for processes on several machines. Needs holdfast-postgres.
#pragma once

#include <holdfast/sql/journal.hpp>

#include <boost/algorithm/string/trim.hpp>
#include <boost/endian/conversion.hpp>

#include <libpq-fe.h>
#include <poll.h>

namespace holdfast {

namespace detail {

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

  postgres_connection(const std::string& url, time_span timeout) : timeout_(timeout) {
    using namespace std::chrono;
    const auto limit = std::min<nanoseconds>(timeout, hours(24));
    const std::string seconds_to_connect = std::to_string(ceil<seconds>(limit).count());
    const std::array<const char*, 5> names{"connect_timeout", "fallback_application_name", "dbname",
                                           "client_encoding", nullptr};
    const std::array<const char*, 5> values{seconds_to_connect.c_str(), "holdfast", url.c_str(),
                                            "UTF8", nullptr};
    db_.reset(PQconnectdbParams(names.data(), values.data(), 1));
    check(PQstatus(db_.get()) == CONNECTION_OK && PQsetnonblocking(db_.get(), 1) == 0);
    PQsetNoticeProcessor(db_.get(), [](void*, const char*) {}, nullptr);

    // So that the locks of a client that has frozen or given up are released.
    const std::string in_ms = std::to_string(ceil<milliseconds>(limit).count());
    execute("SET statement_timeout = " + in_ms);
    execute("SET idle_in_transaction_session_timeout = " + in_ms);
    execute(
        "SELECT set_config('synchronous_commit', 'on', false)"
        " WHERE current_setting('synchronous_commit') = 'off'");
  }

  std::size_t execute(const std::string& sql, std::initializer_list<sql_value> values = {},
                      const sql_row_reader& read = {}) override {
    const time_point gives_up = later(real_clock::now(), timeout_);
    send(sql, values);
    for (int left = PQflush(db_.get()); left != 0; left = PQflush(db_.get())) {
      check(left > 0);
      wait(POLLIN | POLLOUT, gives_up);
    }
    const reply_ptr answer = next_reply(gives_up);
    const ExecStatusType status = PQresultStatus(answer.get());
    check(status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK);
    check(next_reply(gives_up) == nullptr);
    for (int row = 0; read && row < PQntuples(answer.get()); ++row) read_row(*answer, row, read);
    return codec<std::size_t>::decode(PQcmdTuples(answer.get())).value_or(0);
  }

  // The first read may bring only the server's farewell, and the second the end.
  bool is_alive() noexcept override {
    return PQconsumeInput(db_.get()) == 1 && PQstatus(db_.get()) == CONNECTION_OK &&
           PQconsumeInput(db_.get()) == 1;
  }

 private:
  using reply_ptr = std::unique_ptr<PGresult, void (*)(PGresult*)>;
  static constexpr Oid bytea = 17;
  static constexpr Oid bigint = 20;
  static constexpr int binary = 1;

  void check(bool is_ok) const {
    if (is_ok) return;
    throw journal_error(errc::journal_failed,
                        "PostgreSQL: " + boost::trim_copy(std::string(PQerrorMessage(db_.get()))));
  }

  void send(const std::string& sql, std::initializer_list<sql_value> values) {
    constexpr std::size_t most = 5;
    std::array<std::int64_t, most> numbers{};
    std::array<Oid, most> types{};
    std::array<const char*, most> starts{};
    std::array<int, most> sizes{};
    std::array<int, most> formats{};
    formats.fill(binary);
    std::size_t at = 0;
    for (const sql_value& value : values) {
      std::string_view bytes;
      types.at(at) = bytea;
      if (const auto* number = std::get_if<std::uint64_t>(&value)) {
        types[at] = bigint;
        numbers[at] = boost::endian::native_to_big(as_bigint(*number));
        bytes = {reinterpret_cast<const char*>(&numbers[at]), sizeof(std::int64_t)};
      } else {
        const auto* text = std::get_if<sql_text>(&value);
        bytes = text != nullptr ? text->bytes : std::get<sql_blob>(value).bytes;
      }
      starts[at] = bytes.empty() ? "" : bytes.data();
      sizes[at++] = static_cast<int>(bytes.size());
    }
    check(PQsendQueryParams(db_.get(), sql.c_str(), static_cast<int>(at), types.data(),
                            starts.data(), sizes.data(), formats.data(), binary) == 1);
  }

  reply_ptr next_reply(time_point gives_up) {
    while (PQisBusy(db_.get()) == 1) wait(POLLIN, gives_up);
    return {PQgetResult(db_.get()), PQclear};
  }

  void wait(short events, time_point gives_up) {
    using namespace std::chrono;
    const auto left = std::min<nanoseconds>(gives_up - real_clock::now(), minutes(1));
    if (left.count() <= 0) {
      throw journal_error(errc::journal_failed, "PostgreSQL: no answer in " + to_text(timeout_));
    }
    pollfd socket{PQsocket(db_.get()), events, 0};
    poll(&socket, 1, static_cast<int>(ceil<milliseconds>(left).count()));
    check(PQconsumeInput(db_.get()) == 1);
  }

  static void read_row(const PGresult& answer, int row, const sql_row_reader& read) {
    const auto count = static_cast<std::size_t>(PQnfields(&answer));
    std::vector<std::string> numbers(count);
    std::vector<std::string_view> columns(count);
    for (std::size_t at = 0; at < count; ++at) {
      const int column = static_cast<int>(at);
      columns[at] = {PQgetvalue(&answer, row, column),
                     static_cast<std::size_t>(PQgetlength(&answer, row, column))};
      if (PQftype(&answer, column) != bigint || columns[at].empty()) continue;
      columns[at] = numbers[at] = std::to_string(
          boost::endian::load_big_s64(reinterpret_cast<const unsigned char*>(columns[at].data())));
    }
    read(columns);
  }

  const time_span timeout_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> db_{nullptr, PQfinish};
};

}  // namespace detail

class PostgresJournal final : public sql_journal {
 public:
  struct options {
    std::string url{};  ///< Any connection string of libpq's.
    std::string table_prefix = "holdfast_";
    time_span timeout = std::chrono::seconds(5);  ///< For connecting, and for each statement.
  };

  explicit PostgresJournal(const options& given)
      : sql_journal(detail::postgres_connection::dialect, given.table_prefix,
                    connector_for(given)) {}

 private:
  static connector connector_for(const options& given) {
    require_positive("PostgresJournal::options.timeout", given.timeout);
    const std::string url = boost::trim_copy(given.url);
    if (!is_well_formed(url)) {  // libpq's own words would quote it, password and all.
      detail::refuse("PostgresJournal::options.url",
                     "a connection string such as postgresql://user:password@host/database, with "
                     "known parameters, and any % @ / in the password percent-encoded",
                     url.empty() ? "empty" : "not");
    }
    return [url, timeout = given.timeout] {
      return std::make_unique<detail::postgres_connection>(url, timeout);
    };
  }

  // A bare @ or / moves part of a password into the host or the port, which errors quote.
  static bool is_well_formed(const std::string& url) {
    const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> parts(
        PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
    if (url.empty() || !parts) return false;
    for (const PQconninfoOption* part = parts.get(); part->keyword != nullptr; ++part) {
      const std::string_view name = part->keyword;
      const std::string_view value = part->val != nullptr ? part->val : "";
      const bool has_stray_at = !value.starts_with('/') && value.find('@', 1) != value.npos;
      if (name == "host" && has_stray_at) return false;
      if (name == "port" && value.find_first_not_of("0123456789,") != value.npos) return false;
    }
    return true;
  }
};

}  // namespace holdfast

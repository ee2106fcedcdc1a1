// One libpq connection, on which every wait has a limit, and its errors.
#pragma once

#include <holdfast/sql/rows.hpp>

#include <boost/algorithm/string/trim.hpp>
#include <boost/endian/conversion.hpp>

#include <libpq-fe.h>
#include <poll.h>

namespace holdfast::detail {

/// What is not known to last is taken for an outage, since the other codes stop an actor for good.
inline errc code_of_sqlstate(std::string_view state, std::string_view words) {
  // Damaged data, a damaged index, a missing file.
  if (state == "XX001" || state == "XX002" || state == "58P01") return errc::journal_corrupt;

  // No such database or schema; and a missing right, table or column. A refused login is not among
  // them, since passwords, certificates and roles rotate.
  for (const std::string_view lasting : {"3D", "3F", "42"}) {
    if (state.starts_with(lasting)) return errc::journal_incompatible;
  }
  // PgBouncer gives all its errors one SQLSTATE, so only its words tell. It does not translate
  // them.
  const bool is_unknown_to_pooler = state == "08P01" && words.starts_with("no such database");
  return is_unknown_to_pooler ? errc::journal_incompatible : errc::journal_failed;
}

class postgres_error : public journal_error {
 public:
  /// One that is the client's own, and so has no SQLSTATE.
  explicit postgres_error(const std::string& words, errc code = errc::journal_failed)
      : journal_error(code, std::string(label) + words) {}

  postgres_error(const std::string& state, const std::string& words)
      : postgres_error(words + " (SQLSTATE " + state + ')' + hint_for(state),
                       code_of_sqlstate(state, words)) {}

  const char* words() const noexcept { return what() + label.size(); }

 private:
  static constexpr std::string_view label = "PostgreSQL: ";

  static const char* hint_for(std::string_view state) {
    return state == "55P03" ? ": its holder may be a stalled writer, a migration, or a commit that "
                              "waits for a synchronous standby"
                            : "";
  }
};

class postgres_link : pinned {
 public:
  using answer = std::unique_ptr<PGresult, void (*)(PGresult*)>;

  /// An empty `password` leaves that to `address`, and to libpq's other sources.
  postgres_link(const std::string& address, const std::string& password, time_span timeout) {
    using namespace std::chrono;
    const std::string limit =
        std::to_string(ceil<seconds>(std::min<nanoseconds>(timeout, hours(24))).count());
    const std::array<const char*, 6> names{"connect_timeout", "fallback_application_name",
                                           "dbname",          "client_encoding",
                                           "password",        nullptr};
    const std::array<const char*, 6> values{limit.c_str(), "holdfast",       address.c_str(),
                                            "UTF8",        password.c_str(), nullptr};
    // A refusal's SQLSTATE shows only in a verbose message, which only a handle can be asked for.
    // Polling that handle would ignore `connect_timeout`, so it starts again, having sent nothing.
    db_.reset(PQconnectStartParams(names.data(), values.data(), 1));
    check(PQstatus(db_.get()) != CONNECTION_BAD);
    PQsetNoticeReceiver(db_.get(), &take_notice, &warning_);
    PQsetErrorVerbosity(db_.get(), PQERRORS_VERBOSE);
    PQreset(db_.get());
    if (PQstatus(db_.get()) != CONNECTION_OK) throw refusal();
    PQsetErrorVerbosity(db_.get(), PQERRORS_TERSE);
    check(PQsetnonblocking(db_.get(), 1) == 0);
  }

  /// Runs several statements in one round trip, and gives the answer to each.
  std::vector<answer> run_script(const std::string& script, time_span limit) {
    return finish(PQsendQuery(db_.get(), script.c_str()), limit);
  }

  /// The server times its wait for a statement's first message, and for no later one. So large
  /// values, which a dying link may cut short, go in a first message of their own.
  answer run(const std::string& sql, std::initializer_list<sql_value> values, bool is_large,
             time_span limit) {
    const parameters given(values);
    int is_sent = 0;
    if (is_large) {
      finish(PQsendPrepare(db_.get(), "", sql.c_str(), given.count, given.types.data()), limit);
      is_sent = PQsendQueryPrepared(db_.get(), "", given.count, given.starts.data(),
                                    given.sizes.data(), given.formats.data(), binary);
    } else {
      is_sent =
          PQsendQueryParams(db_.get(), sql.c_str(), given.count, given.types.data(),
                            given.starts.data(), given.sizes.data(), given.formats.data(), binary);
    }
    return std::move(finish(is_sent, limit).at(0));
  }

  /// The server's own warning during the last run, if there was one.
  const std::string& warning() const noexcept { return warning_; }

  bool is_in_transaction() const noexcept { return PQtransactionStatus(db_.get()) != PQTRANS_IDLE; }

  // The first read may bring only the server's farewell, and the second the end.
  bool is_alive() noexcept {
    return PQconsumeInput(db_.get()) == 1 && PQstatus(db_.get()) == CONNECTION_OK &&
           PQconsumeInput(db_.get()) == 1;
  }

  /// For an answer in binary.
  static void read_rows(const answer& rows, const sql_row_reader& read, int first = 0) {
    const auto count = static_cast<std::size_t>(PQnfields(rows.get()));
    std::vector<std::string> numbers(count);
    std::vector<std::string_view> columns(count);
    for (int row = first; read && row < PQntuples(rows.get()); ++row) {
      for (std::size_t at = 0; at < count; ++at) {
        const int column = static_cast<int>(at);
        const char* const start = PQgetvalue(rows.get(), row, column);
        columns[at] = {start, static_cast<std::size_t>(PQgetlength(rows.get(), row, column))};
        if (PQftype(rows.get(), column) != bigint || columns[at].empty()) continue;
        columns[at] = numbers[at] = std::to_string(
            boost::endian::load_big_s64(reinterpret_cast<const unsigned char*>(start)));
      }
      read(columns);
    }
  }

 private:
  static constexpr Oid bytea = 17;
  static constexpr Oid bigint = 20;
  static constexpr int binary = 1;

  struct parameters : pinned {
    explicit parameters(std::initializer_list<sql_value> values) {
      formats.fill(binary);
      for (const sql_value& value : values) {
        const auto at = static_cast<std::size_t>(count++);
        std::string_view bytes = bytes_in(value);
        types.at(at) = bytea;
        if (const auto* number = std::get_if<std::uint64_t>(&value)) {
          types[at] = bigint;
          numbers[at] = boost::endian::native_to_big(as_bigint(*number));
          bytes = {reinterpret_cast<const char*>(&numbers[at]), sizeof(std::int64_t)};
        }
        starts[at] = bytes.empty() ? "" : bytes.data();
        sizes[at] = static_cast<int>(bytes.size());
      }
    }

    static constexpr std::size_t most = 7;
    int count = 0;
    std::array<std::int64_t, most> numbers{};
    std::array<Oid, most> types{};
    std::array<const char*, most> starts{};
    std::array<int, most> sizes{};
    std::array<int, most> formats{};
  };

  static std::string field_of(const PGresult* report, int field) {
    const char* const value = PQresultErrorField(report, field);
    return value != nullptr ? value : "";
  }

  // One with a context comes from a function of the user's, such as a trigger.
  static void take_notice(void* warning, const PGresult* notice) {
    if (field_of(notice, PG_DIAG_SQLSTATE).starts_with("00")) return;
    if (!field_of(notice, PG_DIAG_CONTEXT).empty()) return;
    *static_cast<std::string*>(warning) = field_of(notice, PG_DIAG_MESSAGE_PRIMARY);
  }

  std::string last_error() const {
    return boost::trim_copy(std::string(PQerrorMessage(db_.get())));
  }

  void check(bool is_ok) const {
    if (!is_ok) throw postgres_error(last_error());
  }

  // The server's part of the message reads "FATAL:  28P01: its words".
  postgres_error refusal() const {
    const std::string all = last_error();
    if (PQconnectionNeedsPassword(db_.get()) == 1) {
      return {"28P01", "the server wants a password, and none was given"};
    }
    for (std::size_t at = all.size(); at != 0 && (at = all.rfind(":  ", at - 1)) != all.npos;) {
      const std::string line = all.substr(at + 3, all.find('\n', at) - at - 3);
      if (line.find_first_not_of("0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") == 5 && line[5] == ':') {
        return {line.substr(0, 5), boost::trim_copy(line.substr(6))};
      }
    }
    return postgres_error(all);
  }

  std::vector<answer> finish(int is_sent, time_span limit) {
    check(is_sent == 1);
    warning_.clear();
    const time_point gives_up = later(real_clock::now(), limit);
    for (int left = PQflush(db_.get()); left != 0; left = PQflush(db_.get())) {
      check(left > 0);
      wait(POLLIN | POLLOUT, gives_up, limit);
    }
    for (std::vector<answer> answers;;) {
      while (PQisBusy(db_.get()) == 1) wait(POLLIN, gives_up, limit);
      answer next(PQgetResult(db_.get()), PQclear);
      if (!next) return answers;
      const std::string state = field_of(next.get(), PG_DIAG_SQLSTATE);
      if (!state.empty())
        throw postgres_error(state, field_of(next.get(), PG_DIAG_MESSAGE_PRIMARY));
      const ExecStatusType status = PQresultStatus(next.get());
      check(status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK);
      answers.push_back(std::move(next));
    }
  }

  void wait(short events, time_point gives_up, time_span limit) {
    using namespace std::chrono;
    const auto left = std::min<nanoseconds>(gives_up - real_clock::now(), minutes(1));
    if (left.count() <= 0) throw postgres_error("no answer in " + to_text(limit));
    pollfd socket{PQsocket(db_.get()), events, 0};
    poll(&socket, 1, static_cast<int>(ceil<milliseconds>(left).count()));
    check(PQconsumeInput(db_.get()) == 1);
  }

  std::string warning_;
  std::unique_ptr<PGconn, void (*)(PGconn*)> db_{nullptr, PQfinish};
};

}  // namespace holdfast::detail

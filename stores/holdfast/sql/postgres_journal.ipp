// Finds the server among a URL's hosts. libpq's own search for a primary believes what a server
// says at login, which a pooler repeats from memory long after a failover.
#pragma once

#include <holdfast/core/outcome.hpp>
#include <holdfast/postgres_journal.hpp>
#include <holdfast/sql/postgres_connection.hpp>
#include <holdfast/sql/postgres_url.hpp>

#include <random>

namespace holdfast::detail {

/// It outlives its connections, and does not move once it has made one.
class postgres_connector {
 public:
  explicit postgres_connector(const PostgresJournal::options& given)
      : url_(boost::trim_copy(given.url)), password_(given.password), timeout_(given.timeout) {
    require_positive("PostgresJournal::options.timeout", given.timeout);
    if (!url_.is_well_formed()) {  // libpq's own words would quote it, password and all.
      refuse("PostgresJournal::options.url",
             "a connection string such as postgresql://user:password@host/database, with "
             "known parameters, and any % @ / in the password percent-encoded",
             url_.text().empty() ? "empty" : "not");
    }
  }

  std::unique_ptr<sql_connection> operator()() {
    if (writer_.id == 0) {
      std::random_device random;
      writer_.id = std::uniform_int_distribution<std::uint64_t>(1ULL << 32U, 1ULL << 62U)(random);
    }
    const std::string target = url_.target();
    const std::vector<std::string> hosts = url_.each_host();
    if (target == "primary") return first_of(hosts, postgres_role::primary);
    if (target == "read-write") return first_of(hosts, postgres_role::writable);
    if (!target.empty()) return first_of({url_.text()}, postgres_role::any);
    // One host may be a standby, chosen for queries. But a writer must not read an older past.
    return first_of(
        hosts, hosts.size() == 1 ? postgres_role::writable_once_written : postgres_role::writable);
  }

 private:
  std::string current_password() const {
    if (!password_) return {};
    result<std::string> given = outcome_of(std::cref(password_));
    if (!given) throw postgres_error("the password function failed: " + given.error().message());
    return std::move(*given);
  }

  std::unique_ptr<sql_connection> first_of(const std::vector<std::string>& hosts,
                                           postgres_role role) {
    // A primary that has been replaced may not know it, and only fail to commit.
    if (std::exchange(writer_.has_unfinished_write, false)) ++current_;
    std::string reasons;
    bool is_refused_by_all = true;
    const std::string password = current_password();
    for (std::size_t tried = 0; tried < hosts.size(); ++tried, ++current_) {
      current_ %= hosts.size();
      try {
        return std::make_unique<postgres_connection>(hosts[current_], password, role, timeout_,
                                                     writer_);
      } catch (const postgres_error& error) {
        if (hosts.size() == 1) throw;
        reasons += "; host " + std::to_string(current_ + 1) + ": " + error.words();
        is_refused_by_all = is_refused_by_all && error.code() != errc::journal_failed;
      }
    }
    throw postgres_error("no host is a primary that accepts the journal" + reasons,
                         is_refused_by_all ? errc::journal_incompatible : errc::journal_failed);
  }

  postgres_url url_;
  std::function<std::string()> password_;
  time_span timeout_;
  postgres_writer writer_;
  std::size_t current_ = 0;  // The host in use, where the next search starts.
};

}  // namespace holdfast::detail

holdfast::PostgresJournal::PostgresJournal(const options& given)
    : sql_journal(detail::postgres_connection::dialect, given.table_prefix,
                  detail::postgres_connector(given)) {}

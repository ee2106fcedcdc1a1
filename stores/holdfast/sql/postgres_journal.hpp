// A journal in PostgreSQL, for processes on several machines. Needs holdfast-postgres.
#pragma once

#include <holdfast/sql/journal.hpp>
#include <holdfast/sql/postgres_connector.hpp>

namespace holdfast {

class PostgresJournal final : public sql_journal {
 public:
  struct options {
    std::string url{};  ///< Any connection string of libpq's.
    std::string table_prefix = "holdfast_";

    /// For connecting to each host, and for each statement. A large one gets more.
    time_span timeout = std::chrono::seconds(5);

    /// Asked at each connection, on the journal's thread, in place of the URL's password. What it
    /// throws is an outage.
    std::function<std::string()> password{};
  };

  explicit PostgresJournal(const options& given)
      : sql_journal(detail::postgres_connection::dialect, given.table_prefix,
                    connector_for(given)) {}

 private:
  static connector connector_for(const options& given) {
    require_positive("PostgresJournal::options.timeout", given.timeout);
    detail::postgres_url url(boost::trim_copy(given.url));
    if (!url.is_well_formed()) {  // libpq's own words would quote it, password and all.
      detail::refuse("PostgresJournal::options.url",
                     "a connection string such as postgresql://user:password@host/database, with "
                     "known parameters, and any % @ / in the password percent-encoded",
                     url.text().empty() ? "empty" : "not");
    }
    return detail::postgres_connector(std::move(url), given.password, given.timeout);
  }
};

}  // namespace holdfast

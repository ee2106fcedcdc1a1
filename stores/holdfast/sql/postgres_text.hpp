// The SQL that only PostgreSQL is sent.
#pragma once

#include <holdfast/sql/rows.hpp>

#include <boost/algorithm/hex.hpp>

namespace holdfast::detail::postgres_text {

/// A script takes no parameters. As digits and hexadecimal, no value can be taken for SQL.
inline std::string with_values(std::string_view sql, std::initializer_list<sql_value> values) {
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
    filled += number != nullptr
                  ? std::to_string(as_bigint(*number))
                  : "decode('" + boost::algorithm::hex(std::string(bytes_in(value))) + "', 'hex')";
  }
  return filled;
}

/// Each row ends with the bytes so far, and has its contents only while those are within `room`.
inline std::string page_of(const std::string& sql, const char* more_columns, std::size_t max_bytes,
                           std::size_t room) {
  const std::string fits = "CASE WHEN so_far <= " + std::to_string(room);
  return "SELECT sequence, " + fits + " THEN data END, checksum, " + fits + " THEN tags END, " +
         more_columns +
         "so_far FROM (SELECT *, sum(size) OVER (ORDER BY sequence"
         " ROWS UNBOUNDED PRECEDING) AS so_far"
         " FROM (SELECT *, octet_length(data) + octet_length(tags) AS size FROM (" +
         sql + ") chosen) sized) summed WHERE so_far = size OR so_far - size < " +
         std::to_string(as_bigint(max_bytes)) + " ORDER BY sequence";
}

// Positions come from a sequence, so writers do not wait for each other and may commit out of
// order. Before it takes any, a writer shows where the sequence stands, by holding a shared
// advisory lock that is named for the sequence and the low 32 bits of that value. A reader looks at
// the sequence and then at those locks: a position that was taken by then, and is not above any of
// them, belongs to a transaction that has ended.

/// Each row has a position, and then the highest that was stored before.
inline std::string take_positions(const std::string& counter, const std::string& highest) {
  return "SELECT nextval(tableoid::regclass), (" + highest + "), generate_series(1, $1) FROM " +
         counter +
         " WHERE pg_advisory_xact_lock_shared(tableoid::int, last_value::bit(32)::int) IS NOT NULL";
}

/// By how much the sequence is behind the stored positions; no row if it is not.
inline std::string lag_of_positions(const std::string& counter, const std::string& highest) {
  return "SELECT lag FROM (SELECT (" + highest +
         ") - last_value + (NOT is_called)::int AS lag FROM " + counter + ") s WHERE lag > 0";
}

/// It gives no row on a standby, which sees none of the primary's advisory locks. The second
/// column is 1 if the sequence is behind the stored positions.
inline std::string settled_position(const std::string& counter, const std::string& highest) {
  return "SELECT last_value - greatest(0, (SELECT max((s.last_value - objid::bigint)::bit(32)::int)"
         " FROM pg_locks WHERE locktype = 'advisory' AND classid = s.tableoid AND objsubid = 2 AND"
         " database = (SELECT oid FROM pg_database WHERE datname = current_database()))),"
         " (last_value < (" +
         highest + "))::int::bigint FROM " + counter + " s WHERE NOT pg_is_in_recovery()";
}

/// Small rows that wait for their commit, to go as one statement for each table.
class batched_inserts {
 public:
  /// `sql` is an INSERT that ends with one row of parameters.
  void add(const std::string& sql, std::initializer_list<sql_value> values) {
    const std::size_t row_at = sql.rfind('(');
    const std::string row = with_values(std::string_view(sql).substr(row_at), values);
    std::string& statement = by_sql_[sql];
    statement.append(statement.empty() ? sql.substr(0, row_at) : ", ").append(row);
    bytes_ += row.size();
  }

  std::size_t bytes() const noexcept { return bytes_; }

  /// Each statement ends with a semicolon.
  std::string take_script() {
    std::string script;
    for (const auto& each : std::exchange(by_sql_, {})) script.append(each.second).append("; ");
    bytes_ = 0;
    return script;
  }

 private:
  std::map<std::string, std::string> by_sql_;
  std::size_t bytes_ = 0;
};

}  // namespace holdfast::detail::postgres_text

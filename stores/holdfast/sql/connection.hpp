// What the SQL journals need from a database.
#pragma once

#include <holdfast/kit/journal.hpp>

#include <span>

namespace holdfast {

/// Any bytes, which SQLite shows as text.
struct sql_text {
  std::string_view bytes;
};

struct sql_blob {
  std::string_view bytes;
};

/// A number above the largest BIGINT is sent as that.
using sql_value = std::variant<std::uint64_t, sql_text, sql_blob>;

inline std::int64_t as_bigint(std::uint64_t number) noexcept {
  return static_cast<std::int64_t>(
      std::min<std::uint64_t>(number, std::numeric_limits<std::int64_t>::max()));
}

namespace detail {

/// Empty for a number.
inline std::string_view bytes_in(const sql_value& value) noexcept {
  if (const auto* text = std::get_if<sql_text>(&value)) return text->bytes;
  const auto* blob = std::get_if<sql_blob>(&value);
  return blob != nullptr ? blob->bytes : std::string_view();
}

}  // namespace detail

/// Given each row's columns. A number is in decimal.
using sql_row_reader = std::function<void(std::span<const std::string_view>)>;

struct sql_dialect {
  const char* text_type;
  const char* blob_type;
  const char* table_suffix;
  const char* find_table;   ///< Gives a row if the table named `$1` exists.
  const char* begin;        ///< Starts a transaction that writes.
  const char* lock_schema;  ///< In one, keeps others from making the tables. May be null.
};

/// Blocking, and for one thread. It throws `journal_error`, and is then of no more use.
class sql_connection : detail::pinned {
 public:
  virtual ~sql_connection() = default;

  /// Runs one statement, whose parameters are `$1`, `$2`, ... Gives the rows that it changed.
  virtual std::size_t execute(const std::string& sql, std::initializer_list<sql_value> values = {},
                              const sql_row_reader& read = {}) = 0;

  /// False if the server is known to have hung up.
  virtual bool is_alive() noexcept { return true; }

  /// Runs a SELECT of `sequence, data, checksum, tags`, in order. It may stop after any row that
  /// brings the data and tags to `max_bytes`, and should, for a replay to hold no more.
  virtual void select_records(const std::string& sql, std::initializer_list<sql_value> values,
                              [[maybe_unused]] std::size_t max_bytes, const sql_row_reader& read) {
    execute(sql, values, read);
  }

  /// Runs `"DELETE" + from` in a transaction. The rows have a `data`, which may be large.
  virtual void delete_records(const std::string& from, std::initializer_list<sql_value> values) {
    execute("DELETE" + from, values);
  }
};

}  // namespace holdfast

// Small rows that wait for their commit, to go as one statement for each table.
#pragma once

#include <holdfast/sql/postgres_text.hpp>

#include <map>

namespace holdfast::detail {

class postgres_inserts {
 public:
  /// `sql` is an INSERT that ends with one row of parameters.
  void add(const std::string& sql, std::initializer_list<sql_value> values) {
    const std::size_t row_at = sql.rfind('(');
    const std::string row =
        postgres_text::with_values(std::string_view(sql).substr(row_at), values);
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

}  // namespace holdfast::detail

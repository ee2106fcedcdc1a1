// Which of PostgreSQL's errors pass with time, and which need a person.
#pragma once

#include <holdfast/journal.hpp>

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

}  // namespace holdfast::detail

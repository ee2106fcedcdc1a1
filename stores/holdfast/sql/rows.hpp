// The journal's values as columns, and back.
#pragma once

#include <holdfast/sql_journal.hpp>

#include <ranges>
#include <set>

namespace holdfast::detail {

/// No statement handles more, so that none has more to do than its timeout allows.
inline constexpr std::uint64_t rows_at_once = 1000;

/// Empty for a number.
inline std::string_view bytes_in(const sql_value& value) noexcept {
  if (const auto* text = std::get_if<sql_text>(&value)) return text->bytes;
  const auto* blob = std::get_if<sql_blob>(&value);
  return blob != nullptr ? blob->bytes : std::string_view();
}

inline std::uint64_t sequence_of(std::string_view text) {
  if (const auto number = codec<std::uint64_t>::decode(text)) return *number;
  throw journal_error(errc::journal_corrupt, "a sequence number, a position or a time is corrupt");
}

inline std::uint64_t column_of(calendar_time time) noexcept {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(time.time_since_epoch().count(), 0));
}

inline calendar_time time_of(std::string_view text) {
  return calendar_time(std::chrono::nanoseconds(as_bigint(sequence_of(text))));
}

inline std::string column_of(const std::vector<std::string>& tags) {
  std::string joined;
  for (const std::string& tag : tags) joined.append(joined.empty() ? "" : "\n").append(tag);
  return joined;
}

inline std::vector<std::string> tags_of(std::string_view joined) {
  std::vector<std::string> tags;
  for (const auto tag : std::views::split(joined, '\n')) tags.emplace_back(tag.begin(), tag.end());
  return tags;
}

/// A tag may be longer than an index allows, so the index has its start, and a reader checks.
inline std::string_view indexed(std::string_view tag) noexcept { return tag.substr(0, 256); }

inline std::set<std::string_view> indexed(const std::vector<std::string>& tags) {
  std::set<std::string_view> starts;
  for (const std::string& tag : tags) starts.insert(indexed(tag));
  return starts;
}

/// From `sequence, data, checksum, tags`. A checksum that is no number is just a wrong one.
inline journal_record record_of(std::span<const std::string_view> row) {
  journal_record record{sequence_of(row[0]), std::string(row[1]), tags_of(row[3])};
  const std::optional<std::uint32_t> checksum = codec<std::uint32_t>::decode(row[2]);
  record.checksum = checksum ? *checksum : ~record.right_checksum();
  return record;
}

}  // namespace holdfast::detail

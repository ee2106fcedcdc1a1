// Where persistent actors keep their events. A journal is used by many actors at once, and reports
// a failure by throwing.
#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/kit/store.hpp>

#include <boost/crc.hpp>

#include <vector>

namespace holdfast {

inline constexpr std::size_t max_journal_key_size = 1024;
inline constexpr std::size_t max_event_size = std::size_t{16} << 20U;  ///< With its tags.
inline constexpr std::size_t max_snapshot_size = std::size_t{256} << 20U;
inline constexpr std::size_t snapshots_kept = 3;

/// A moment that machines share, as `environment::since_1970` counts.
using calendar_time = std::chrono::sys_time<std::chrono::nanoseconds>;

/// An event; or a snapshot of the state after the event with that number.
struct journal_record {
  std::uint64_t sequence = 0;  ///< From 1 for each key, with no gaps.
  std::string data{};
  std::vector<std::string> tags{};  ///< Not empty, and with no line feed.
  std::uint32_t checksum = 0;

  /// The CRC-32 of the sequence number in decimal, a line feed, and the data.
  std::uint32_t right_checksum() const {
    const std::string number = std::to_string(sequence) + '\n';
    boost::crc_32_type crc;
    crc.process_bytes(number.data(), number.size());
    crc.process_bytes(data.data(), data.size());
    return crc.checksum();
  }

  friend bool operator==(const journal_record&, const journal_record&) = default;
};

/// Where a page of events ends: with the one that brings their data and tags to this size.
struct page_bytes {
  explicit constexpr page_bytes(std::size_t bytes = std::size_t{4} << 20U) noexcept : size(bytes) {}
  std::size_t size;
};

namespace detail {

inline calendar_time calendar_now(const environment& env) noexcept {
  return calendar_time(env.since_1970());
}

/// `start + span`, or the end of time.
inline calendar_time calendar_later(calendar_time start, time_span span) noexcept {
  return calendar_time(later(time_point(start.time_since_epoch()), span).time_since_epoch());
}

inline journal_record sealed(std::uint64_t sequence, std::string data) {
  journal_record record{sequence, std::move(data)};
  record.checksum = record.right_checksum();
  return record;
}

inline void require_size(std::string_view name, std::string_view text, std::size_t most) {
  if (!text.empty() && text.size() <= most) return;
  refuse(name, "1 to " + std::to_string(most) + " bytes",
         text.empty() ? "empty" : std::to_string(text.size()) + " bytes");
}

inline std::size_t size_of(const journal_record& record) noexcept {
  std::size_t size = record.data.size();
  for (const std::string& tag : record.tags) size += tag.size();
  return size;
}

inline std::size_t size_of(const std::vector<journal_record>& records) noexcept {
  std::size_t size = 0;
  for (const journal_record& record : records) size += size_of(record);
  return size;
}

}  // namespace detail

/// Its code is one of the four `errc::journal_` codes.
class journal_error : public std::system_error {
 public:
  journal_error(errc code, const std::string& why) : std::system_error(code), why_(why) {}
  const char* what() const noexcept override { return why_.what(); }

 private:
  std::runtime_error why_;  // A string whose copy cannot throw.
};

/// A key stays valid until the coroutine has ended.
template <class Journal>
concept journal = requires(Journal& events, std::string_view key, std::uint64_t sequence,
                           std::vector<journal_record> records, std::size_t limit) {
  // Stores all or none, and ends only once they are durable. They are numbered from `sequence + 1`.
  // Throws `errc::journal_conflict`, having stored none, unless `sequence` is the key's last.
  { events.append(key, sequence, std::move(records)) } -> coroutine_of<void>;

  // The first `limit` events after `sequence`, in order.
  { events.read(key, sequence, limit) } -> coroutine_of<std::vector<journal_record>>;

  // Zero for a new key. Trimming does not change it.
  { events.last_sequence(key) } -> coroutine_of<std::uint64_t>;

  // Replaces one with the same number, and keeps the newest `snapshots_kept`. Throws
  // `snapshot_without_event`, having saved nothing, if its number is above the key's last.
  { events.save_snapshot(key, journal_record()) } -> coroutine_of<void>;

  // The newest whose number is at most `sequence`.
  { events.load_snapshot(key, sequence) } -> coroutine_of<std::optional<journal_record>>;

  // Removes the events up to `sequence`, but none after the newest snapshot.
  { events.trim(key, sequence) } -> coroutine_of<void>;
};

/// One that can bound a page in bytes too, as a replay then asks it to. That `read` gives the first
/// events after `sequence`: at most `limit`, and at least one if there is one. It is an overload so
/// that a derived journal with a `read` of its own hides it, and is not bypassed.
template <class Journal>
concept paged_journal = journal<Journal> && requires(Journal& events, std::string_view key,
                                                     std::uint64_t sequence, std::size_t limit) {
  { events.read(key, sequence, limit, page_bytes()) } -> coroutine_of<std::vector<journal_record>>;
};

inline void require_journal_key(std::string_view key) {
  detail::require_size("a journal key", key, max_journal_key_size);
}

/// Throws `std::invalid_argument` unless `append` can store these.
inline void require_events(std::string_view key, std::uint64_t after,
                           const std::vector<journal_record>& events) {
  require_journal_key(key);
  require_positive("the number of events to append", events.size());
  for (const journal_record& event : events) {
    if (event.sequence != ++after) {
      detail::refuse("an event's number", std::to_string(after), std::to_string(event.sequence));
    }
    for (const std::string& tag : event.tags) {
      if (tag.empty() || tag.find('\n') != std::string::npos) {
        detail::refuse("an event's tag", "one line of text", tag.empty() ? "empty" : "several");
      }
    }
    if (const std::size_t size = detail::size_of(event); size > max_event_size) {
      detail::refuse("an event", "at most 16 MiB", std::to_string(size) + " bytes");
    }
  }
}

inline void require_snapshot(std::string_view key, const journal_record& snapshot) {
  require_journal_key(key);
  if (snapshot.data.size() <= max_snapshot_size) return;
  detail::refuse("a snapshot", "at most 256 MiB", std::to_string(snapshot.data.size()) + " bytes");
}

/// What `append` throws for a second writer.
inline journal_error conflict_after(std::uint64_t expected) {
  return {errc::journal_conflict,
          "another writer has been here: the last event is not number " + std::to_string(expected)};
}

/// What `save_snapshot` throws for a writer whose key has been erased.
inline journal_error snapshot_without_event(std::uint64_t number) {
  return {errc::journal_conflict,
          "the key has no event number " + std::to_string(number) + ": it may have been erased"};
}

}  // namespace holdfast

// What read models need from a journal: the events of all keys in one order, and a place to keep
// how far each projection has read.
#pragma once

#include <holdfast/kit/journal.hpp>

namespace holdfast {

/// An event, and where and when it was stored.
template <class Event>
struct recorded {
  std::string key{};
  std::uint64_t sequence = 0;
  std::uint64_t position = 0;  ///< Among all keys. It is never used again, and there are gaps.
  calendar_time time{};        ///< By its writer's clock. 1970 if it is from schema 1.
  Event event{};
};

struct feed_page {
  std::vector<recorded<journal_record>> events{};

  /// Where to read on from. No other event of the tag has, or will get, a position up to this.
  std::uint64_t up_to = 0;

  /// The highest position that is committed. An unfinished commit can keep `up_to` below it.
  std::uint64_t newest = 0;
  bool is_full = false;  ///< It has ended at a limit, so there may be more to read at once.
};

/// A registered projection.
struct projection_mark {
  std::string name{};
  std::string tag{};  ///< Empty for all events.
  std::uint64_t position = 0;

  /// Whether it has yet to read this event, which `trim` must then keep.
  bool awaits(std::uint64_t at, const std::vector<std::string>& tags) const {
    return at > position && (tag.empty() || std::ranges::find(tags, tag) != tags.end());
  }

  friend bool operator==(const projection_mark&, const projection_mark&) = default;
};

/// What a projection has saved is a record: its position as the `sequence`, and its state.
template <class Journal>
concept feed_journal =
    journal<Journal> && requires(Journal& events, std::string_view name, std::string_view tag,
                                 std::uint64_t position, std::size_t limit) {
      // The first events after `position` that have the tag, or any if it is empty: at most
      // `limit`. Positions follow the order of each key's events.
      { events.read_feed(tag, position, limit) } -> coroutine_of<feed_page>;

      // What it saved last. A new name is registered, at position 0 with no data. Throws
      // `registered_for_another_tag` if it is.
      { events.open_projection(name, tag) } -> coroutine_of<journal_record>;

      // Throws `projection_moved`, having saved nothing, unless it is registered and at `position`.
      { events.save_projection(name, position, journal_record()) } -> coroutine_of<void>;
    };

inline void require_projection_name(std::string_view name) {
  detail::require_size("a projection's name", name, max_journal_key_size);
}

inline journal_error registered_for_another_tag(std::string_view name, std::string_view tag) {
  return {errc::journal_incompatible,
          "projection \"" + std::string(name) + "\" is registered for " +
              (tag.empty() ? "all events" : "the tag \"" + std::string(tag) + '"') +
              ": use a new name, or call drop_projection"};
}

inline journal_error projection_moved(std::string_view name) {
  return {errc::journal_conflict,
          "another process has saved or dropped projection \"" + std::string(name) + '"'};
}

}  // namespace holdfast

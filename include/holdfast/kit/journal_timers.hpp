// What durable timers need from a journal.
#pragma once

#include <holdfast/kit/journal.hpp>

#include <map>

namespace holdfast {

inline constexpr std::size_t max_timer_name_size = 256;
inline constexpr std::size_t max_timer_data_size = std::size_t{64} << 10U;

struct stored_timer {
  std::string name{};  ///< Unique within its key.
  calendar_time due{};
  std::string data{};

  friend bool operator==(const stored_timer&, const stored_timer&) = default;
};

/// What one commit does to its key's timers.
struct timer_writes {
  std::string family{};                                          ///< Who claims those that it sets.
  std::map<std::string, std::optional<stored_timer>> by_name{};  ///< Nothing removes one.

  /// The commit is a conflict unless this timer is still there, with this due time.
  std::optional<stored_timer> fired{};
};

struct timer_address {
  std::string key{};
  std::string name{};

  friend auto operator<=>(const timer_address&, const timer_address&) = default;
};

struct timer_claim {
  std::vector<timer_address> timers{};
  calendar_time next = calendar_time::max();  ///< When there will be more to claim.
};

template <class Journal>
concept timer_journal =
    journal<Journal> &&
    requires(Journal& events, std::string_view key, std::string_view name, std::uint64_t sequence,
             std::vector<journal_record> records, calendar_time time, std::size_t limit) {
      // As the other `append`, in one commit with the timers. There need be no events. It is an
      // overload so that a derived journal with an `append` of its own hides it.
      { events.append(key, sequence, std::move(records), timer_writes()) } -> coroutine_of<void>;

      // The key's timer of that name; or all of them, by name, if `name` is empty.
      { events.timers(key, name) } -> coroutine_of<std::vector<stored_timer>>;

      // For (family, now, until, limit): the timers that have been claimable for longest. A timer
      // is claimable from when it is due; after a claim, from that claim's `until`.
      { events.claim_timers(name, time, time, limit) } -> coroutine_of<timer_claim>;

      // Gives a family the timers that have none, and whose keys are its name and something more.
      { events.adopt_timers(name) } -> coroutine_of<void>;
    };

/// Throws `std::invalid_argument` unless `append` can store these.
inline void require_commit(std::string_view key, std::uint64_t after,
                           const std::vector<journal_record>& events, const timer_writes& timers) {
  require_journal_key(key);
  if (!events.empty() || timers.by_name.empty()) require_events(key, after, events);
  for (const auto& [name, timer] : timers.by_name) {
    detail::require_size("a durable timer's name", name, max_timer_name_size);
    if (timer && timer->data.size() > max_timer_data_size) {
      detail::refuse("a durable timer's data", "at most 64 KiB",
                     std::to_string(timer->data.size()) + " bytes");
    }
  }
}

}  // namespace holdfast

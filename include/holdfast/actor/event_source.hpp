// What a key's events mean, their stored form, and how a command gives them.
#pragma once

#include <holdfast/journal.hpp>

#include <functional>
#include <set>

namespace holdfast {

namespace detail {

/// A variant is stored as the alternative that it holds, so alternatives can be added and moved.
template <class Event>
struct event_codec {
  static constexpr bool is_complete = encodable<Event>;
  static bool has_distinct_names() noexcept { return true; }
  static std::string encode(const Event& event) { return to_stored_bytes(event); }
  static std::optional<Event> decode(std::string_view bytes) {
    return from_stored_bytes<Event>(bytes);
  }
};

template <class... Events>
struct event_codec<std::variant<Events...>> {
  using event = std::variant<Events...>;
  static constexpr bool is_complete = (encodable<Events> && ...);

  static bool has_distinct_names() {
    return std::set<std::string_view>{codec<Events>::name...}.size() == sizeof...(Events);
  }

  static std::string encode(const event& any) {
    return std::visit([](const auto& held) { return to_stored_bytes(held); }, any);
  }

  static std::optional<event> decode(std::string_view bytes) {
    std::optional<event> found;
    const auto is_a = [&]<class Held>(std::optional<Held> held) {
      if (held) found.emplace(std::in_place_type<Held>, std::move(*held));
      return found.has_value();
    };
    static_cast<void>((... || is_a(from_stored_bytes<Events>(bytes))));
    return found;
  }
};

/// `kind` is "event" or "snapshot".
inline journal_error record_error(errc code, const std::string& key, const char* kind,
                                  std::uint64_t number, const std::string& why) {
  return {code, "journal key \"" + key + "\", " + kind + ' ' + std::to_string(number) + ": " + why};
}

inline void require_sound(const std::string& key, const journal_record& event) {
  if (event.checksum == event.right_checksum()) return;
  throw record_error(errc::journal_corrupt, key, "event", event.sequence,
                     "it is corrupt: its checksum is wrong");
}

template <class Event>
Event decode_event(const std::string& key, const journal_record& record,
                   const std::function<std::optional<Event>(std::string_view)>& upgrade) {
  require_sound(key, record);
  std::string why = "no event type has its codec name, or can decode it";
  try {
    std::optional<Event> event = event_codec<Event>::decode(record.data);
    if (event) return std::move(*event);
    std::optional<Event> upgraded = upgrade ? upgrade(record.data) : std::nullopt;
    if (upgraded) return std::move(*upgraded);
  } catch (...) {
    why = fail(std::current_exception()).message();
  }
  throw record_error(errc::journal_corrupt, key, "event", record.sequence,
                     "it cannot be read: " + why);
}

}  // namespace detail

/// An `Event` has a codec, or is a `std::variant` of types that have.
template <std::copyable State, class Event>
struct event_source {
  static_assert(detail::event_codec<Event>::is_complete,
                "holdfast: a journal holds bytes: specialise holdfast::codec for each event type, "
                "or describe it and include <holdfast/json_codec.hpp>");

  std::string key{};
  State initial{};

  /// Pure: it runs again on every replay.
  std::function<State(State, const Event&)> fold{};

  /// Events between snapshots; zero for none. It needs a codec for `State`.
  std::uint64_t snapshot_every = 0;
  std::function<std::vector<std::string>(const Event&)> tags{};

  /// Reads a stored event that is of no current type, usually with `from_stored_bytes<Old>`.
  std::function<std::optional<Event>(std::string_view stored)> upgrade{};
  std::size_t page_size = 1000;  ///< The most events that a replay holds at once.
};

template <class State, class Event>
event_source<State, Event> checked(event_source<State, Event> given) {
  require_journal_key(given.key);
  require_positive("event_source.page_size", given.page_size);
  require_set("event_source.fold", given.fold);
  if (given.snapshot_every != 0 && !encodable<State>) {
    detail::refuse("event_source.snapshot_every", "0 for a state that has no codec",
                   std::to_string(given.snapshot_every));
  }
  if (!detail::event_codec<Event>::has_distinct_names()) {
    detail::refuse("the codec name of each event type", "its own", "shared");
  }
  return given;
}

/// What `set_timer` and `cancel_timer` give.
struct timer_change {
  std::string name{};
  std::optional<time_span> after{};  ///< Nothing cancels it.
  std::string data{};
};

/// The actor gets `timer_due` after `delay`, in place of any durable timer of that name.
[[nodiscard]] inline timer_change set_timer(std::string name, time_span delay,
                                            std::string data = {}) {
  return {std::move(name), std::max(delay, time_span()), std::move(data)};
}

[[nodiscard]] inline timer_change cancel_timer(std::string name) { return {std::move(name)}; }

/// A durable timer's message. An actor that sets such timers has it among its messages.
struct timer_due {
  std::string name{};
  std::string data{};
  calendar_time due{};
  std::shared_ptr<void> claim{};  ///< The library's own: it tells when the message is gone.
};

/// What a command handler decides.
template <class State, class Event>
struct effect {
  std::vector<Event> events{};  ///< Stored all or none.

  /// Runs once they are durable and folded in: the place for replies and other side effects.
  std::function<void(const State&)> then{};
  std::vector<timer_change> timers{};  ///< In the same commit. The last for a name counts.
};

}  // namespace holdfast

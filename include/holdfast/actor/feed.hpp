// The events of many keys, in the order of their positions.
#pragma once

#include <holdfast/actor/event_source.hpp>
#include <holdfast/stream.hpp>

namespace holdfast {

/// Which events to read, and as what. `Event` is as for `event_source`; or `journal_record`, to
/// have events of any type as they are stored.
template <class Event = journal_record>
struct event_feed {
  static_assert(std::same_as<Event, journal_record> || detail::event_codec<Event>::is_complete,
                "holdfast: a journal holds bytes: specialise holdfast::codec for each event type, "
                "or describe it and include <holdfast/json_codec.hpp>");

  std::string tag{};  ///< Empty for all events.
  std::function<std::optional<Event>(std::string_view stored)> upgrade{};
  std::size_t page_size = 1000;                     ///< The most events that it holds at once.
  time_span poll = std::chrono::milliseconds(100);  ///< Between reads, once it has caught up.
};

template <class Event>
event_feed<Event> checked(event_feed<Event> given) {
  require_positive("event_feed.page_size", given.page_size);
  require_positive("event_feed.poll", given.poll);
  if (given.tag.find('\n') != std::string::npos) {
    detail::refuse("event_feed.tag", "one line of text", "several");
  }
  return given;
}

namespace detail {

template <class Event>
recorded<Event> decoded(recorded<journal_record>&& stored,
                        [[maybe_unused]] const event_feed<Event>& feed) {
  if constexpr (std::same_as<Event, journal_record>) {
    require_sound(stored.key, stored.event);
    return std::move(stored);
  } else {
    Event event = decode_event(stored.key, stored.event, feed.upgrade);
    return {std::move(stored.key), stored.sequence, stored.position, stored.time, std::move(event)};
  }
}

template <feed_journal Journal, class Event>
stream<recorded<Event>> following(std::shared_ptr<Journal> events, event_feed<Event> feed,
                                  std::uint64_t after) {
  for (;;) {
    feed_page page = co_await events->read_feed(feed.tag, after, feed.page_size);
    for (recorded<journal_record>& each : page.events) {
      recorded<Event> event = decoded(std::move(each), feed);
      co_yield std::move(event);
    }
    after = page.up_to;
    if (!page.is_full) co_await sleep_for(feed.poll);
  }
}

}  // namespace detail

/// The events after that position: those that are stored, and then new ones as they come. It ends
/// only with the error of a journal that fails, or of an event that cannot be read.
template <feed_journal Journal, class Event = journal_record>
stream<recorded<Event>> follow(std::shared_ptr<Journal> events, event_feed<Event> feed = {},
                               std::uint64_t after = 0) {
  require_set("the journal", events);
  return detail::following(std::move(events), checked(std::move(feed)), after);
}

}  // namespace holdfast

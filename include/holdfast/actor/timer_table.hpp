// An actor's named timers. Their messages wait here and not in its mailbox, so that one which is
// due can still be cancelled. The actor's lock guards this, but for the alarm.
#pragma once

#include <holdfast/actor/cell.hpp>

#include <map>

namespace holdfast::detail {

class timer_table {
 public:
  struct wake_up {
    time_point at = time_point::max();
    timer_kind kind = timer_kind::chore;
    friend bool operator==(const wake_up&, const wake_up&) = default;
  };

  bool empty() const noexcept { return by_name_.empty(); }

  /// The name must be free.
  void set(std::string name, time_point due, timed_message message) {
    if (message.every.count() == 0) ++single_;
    const place at{due, ++serial_};
    by_name_.emplace(name, at);
    by_due_.emplace(at, entry{std::move(name), std::move(message)});
  }

  /// Gives its message, to be destroyed with no lock held.
  std::optional<timed_message> cancel(std::string_view name) {
    const auto found = by_name_.find(name);
    if (found == by_name_.end()) return std::nullopt;
    timed_message message = std::move(by_due_.extract(found->second).mapped().message);
    by_name_.erase(found);
    if (message.every.count() == 0) --single_;
    return message;
  }

  /// Those that are due by now become ready. None that is set later does, until the next look, so
  /// timers cannot keep the mail waiting for ever.
  void look(time_point now) noexcept {
    last_look_ = {now, serial_};
    taken_ = 0;
  }

  /// Whether enough have been taken since the last look, beside a batch of so many messages.
  bool has_had_share(std::size_t messages) const noexcept {
    return taken_ >= std::max<std::size_t>(4, messages / 4);
  }

  bool has_ready() const noexcept {
    return !empty() && by_due_.begin()->first <= last_look_ &&
           by_due_.begin()->first.second <= last_look_.second;
  }

  /// The first that is ready. One that repeats keeps its beat, and skips the beats that it missed.
  timed_message take(time_point now) {
    ++taken_;
    const time_point due = by_due_.begin()->first.first;
    std::string name = by_due_.begin()->second.name;
    timed_message message = *cancel(name);
    if (message.every.count() != 0) {
      set(std::move(name), later(now, message.every - (now - due) % message.every), message);
    }
    return message;
  }

  /// Virtual time runs on for a single message, and not for one that repeats.
  wake_up next() const noexcept {
    if (empty()) return {};
    return {by_due_.begin()->first.first, single_ != 0 ? timer_kind::sleep : timer_kind::chore};
  }

  wake_up armed;
  std::optional<timer> alarm;  ///< For turns only, with no lock held: its callback takes that lock.

 private:
  using place = std::pair<time_point, std::uint64_t>;

  struct entry {
    std::string name;
    timed_message message;
  };

  std::map<std::string, place, std::less<>> by_name_;
  std::map<place, entry> by_due_;
  place last_look_{};
  std::uint64_t serial_ = 0;
  std::size_t single_ = 0;
  std::size_t taken_ = 0;
};

}  // namespace holdfast::detail

// The commands of one connection that await their answers, oldest first, and who waits for them.
// Any thread adds to it; the Redis thread does the rest.
#pragma once

#include <holdfast/core/context.hpp>
#include <holdfast/redis/socket.hpp>

#include <deque>
#include <variant>

namespace holdfast::detail {

class redis_queue : pinned {
  struct slot;

 public:
  using answer = std::variant<redis_reply, redis_error>;

  /// Lives in the waiting task's frame. Its command stays in the queue when it gives up.
  class waiter : pinned {
   public:
    waiter(redis_queue& queue, event& woken) noexcept : queue_(queue), woken_(woken) {}
    ~waiter() {
      if (!has_left_) leave();
    }

    /// Nothing if no answer has come.
    std::optional<answer> leave() noexcept {
      const std::lock_guard lock(queue_.mutex_);
      has_left_ = true;
      if (place_ != nullptr) place_->who = nullptr;
      return std::move(answer_);
    }

   private:
    friend redis_queue;

    redis_queue& queue_;
    event& woken_;
    slot* place_ = nullptr;
    std::optional<answer> answer_;
    bool has_left_ = false;
  };

  explicit redis_queue(const redis_options& options) noexcept
      : timeout_(options.timeout),
        max_count_(options.max_pending),
        max_bytes_(options.max_pending_bytes) {}

  /// `who` may be null, and is answered at once if the command is refused. True if the Redis thread
  /// must be told to `send_new`.
  bool add(redis_command command, waiter* who) {
    std::size_t bytes = 0;
    for (const std::string& word : command) bytes += word.size();
    const time_point now = real_clock::now();
    const std::lock_guard lock(mutex_);
    if (outage_) {
      tell(who, *outage_);
      return false;
    }
    if (slots_.size() >= max_count_ || bytes_ + bytes > max_bytes_) {
      tell(who, redis_error(redis_error::kind::queue_full, slots_.size() >= max_count_
                                                               ? "max_pending commands are waiting"
                                                               : "max_pending_bytes are waiting"));
      return false;
    }
    slot& added = slots_.emplace_back(slot{std::move(command), who, now, bytes});
    bytes_ += bytes;
    if (who != nullptr) who->place_ = &added;
    return slots_.size() == sent_ + 1;
  }

  void send_new(redis_socket& socket) {
    {
      const std::lock_guard lock(mutex_);
      for (; sent_ < slots_.size(); ++sent_) outgoing_.push_back(std::move(slots_[sent_].command));
    }
    for (const redis_command& command : outgoing_) socket.send(command);
    outgoing_.clear();
  }

  /// Answers the oldest commands. Gives the time at which the last of those was added.
  std::optional<time_point> deliver(std::span<redis_reply> replies) {
    std::optional<time_point> asked_at;
    const std::lock_guard lock(mutex_);
    for (redis_reply& reply : replies.first(std::min(replies.size(), sent_))) {
      const slot& oldest = slots_.front();
      tell(oldest.who, std::move(reply));
      asked_at = oldest.added_at;
      bytes_ -= oldest.bytes;
      slots_.pop_front();
      --sent_;
      if (expired_ > 0) --expired_;
    }
    return asked_at;
  }

  /// Fails those who have waited too long. Gives the time at which the next will have.
  time_point expire(time_point now) {
    const std::lock_guard lock(mutex_);
    for (; expired_ < slots_.size(); ++expired_) {
      const time_point deadline = later(slots_[expired_].added_at, timeout_);
      if (deadline > now) return deadline;
      tell(std::exchange(slots_[expired_].who, nullptr), timed_out());
    }
    return time_point::max();
  }

  /// `time_point::max()` if there is no command.
  time_point oldest() const {
    const std::lock_guard lock(mutex_);
    return slots_.empty() ? time_point::max() : slots_.front().added_at;
  }

  /// Fails every command, and refuses new ones until `reopen`.
  void shut(const std::string& why) {
    const std::lock_guard lock(mutex_);
    outage_.emplace(redis_error::kind::unavailable, "no connection to " + why);
    for (const slot& each : slots_) tell(each.who, *outage_);
    slots_.clear();
    sent_ = expired_ = bytes_ = 0;
  }

  void reopen() {
    const std::lock_guard lock(mutex_);
    outage_.reset();
  }

 private:
  struct slot {
    redis_command command;
    waiter* who;
    time_point added_at;
    std::size_t bytes;
  };

  static void tell(waiter* who, answer outcome) noexcept {
    if (who == nullptr) return;
    who->place_ = nullptr;
    who->answer_.emplace(std::move(outcome));
    who->woken_.set();
  }

  redis_error timed_out() const {
    return {redis_error::kind::timeout, "no answer within " + to_text(timeout_)};
  }

  const time_span timeout_;
  const std::size_t max_count_;
  const std::size_t max_bytes_;
  std::vector<redis_command> outgoing_;

  mutable std::mutex mutex_;
  std::deque<slot> slots_;
  std::size_t sent_ = 0;     // How many at the front have gone to the socket.
  std::size_t expired_ = 0;  // How many at the front have timed out.
  std::size_t bytes_ = 0;
  std::optional<redis_error> outage_;
};

}  // namespace holdfast::detail

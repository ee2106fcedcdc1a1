// Requests that await their answers, oldest first. For the Redis thread alone.
#pragma once

#include <holdfast/redis/loop.hpp>
#include <holdfast/redis/request.hpp>

#include <deque>

namespace holdfast::redis_detail {

class redis_queue : boost::noncopyable {
 public:
  redis_queue(const redis_options& options, time_span timeout) noexcept
      : timeout_(timeout), max_count_(options.max_pending), max_bytes_(options.max_pending_bytes) {}

  /// Answers at once a request that it refuses. Probes are not limited: one that failed for a busy
  /// server would add to its load.
  void add(redis_request_ptr request, time_point now, bool is_limited = true) {
    if (outage_) return request->finish(*outage_);
    std::size_t bytes = 0;
    for (const std::string& word : request->command.words) bytes += word.size();
    const bool are_too_many = slots_.size() >= max_count_;
    if (is_limited && (are_too_many || bytes_ + bytes > max_bytes_)) {
      return request->finish(
          refusal(redis_error::kind::queue_full, are_too_many ? "max_pending commands are waiting"
                                                              : "max_pending_bytes are waiting"));
    }
    if (!slots_.empty() && now - oldest() > request->patience) {
      request->to_task(redis_answer{
          .error = redis_error(redis_error::kind::timeout, "too slow for the call's deadline")});
    }
    slots_.push_back({std::move(request), now, bytes});
    bytes_ += bytes;
  }

  template <std::invocable<const redis_words&> Send>
  void send_new(Send send) {
    for (; sent_ < slots_.size(); ++sent_) send(slots_[sent_].request->command.words);
  }

  bool empty() const noexcept { return slots_.empty(); }

  redis_request_ptr take_oldest() {
    redis_request_ptr request = std::move(slots_.front().request);
    bytes_ -= slots_.front().bytes;
    slots_.pop_front();
    if (sent_ > 0) --sent_;
    if (expired_ > 0) --expired_;
    return request;
  }

  /// Fails the tasks that have waited too long. Gives the time at which the next will have.
  time_point expire(time_point now) {
    for (; expired_ < slots_.size(); ++expired_) {
      const time_point deadline = later(slots_[expired_].added_at, timeout_);
      if (deadline > now) return deadline;
      const redis_error late(redis_error::kind::timeout, "no answer within " + to_string(timeout_));
      slots_[expired_].request->to_task(redis_answer{.error = late});
    }
    return time_point::max();
  }

  /// `time_point::max()` if there is no request.
  time_point oldest() const noexcept {
    return slots_.empty() ? time_point::max() : slots_.front().added_at;
  }

  /// Fails every request, and refuses new ones until `reopen`.
  void shut(const std::string& why) {
    outage_ = refusal(redis_error::kind::unavailable, "no connection to " + why);
    const redis_answer lost{.error = outage_->error};
    sent_ = expired_ = bytes_ = 0;
    for (const slot& each : std::exchange(slots_, {})) each.request->finish(lost);
  }

  void reopen() noexcept { outage_.reset(); }
  bool is_shut() const noexcept { return outage_.has_value(); }

 private:
  struct slot {
    redis_request_ptr request;
    time_point added_at;
    std::size_t bytes;
  };

  const time_span timeout_;
  const std::size_t max_count_;
  const std::size_t max_bytes_;
  std::deque<slot> slots_;
  std::size_t sent_ = 0;     // How many at the front have gone to the socket.
  std::size_t expired_ = 0;  // How many at the front have timed out.
  std::size_t bytes_ = 0;
  std::optional<redis_answer> outage_;
};

}  // namespace holdfast::redis_detail

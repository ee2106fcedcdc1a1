// Which of a TieredStore's keys may be served from memory, by what its far store has last proved.
#pragma once

#include <holdfast/environment.hpp>
#include <holdfast/per_process.hpp>
#include <holdfast/shared_store.hpp>

#include <mutex>

namespace holdfast::redis_detail {

class memory_trust {
 public:
  using news_by_key = std::function<shard_news(std::string_view)>;

  memory_trust(time_span max_staleness, time_span stale_while_down) noexcept
      : max_staleness_(max_staleness), stale_while_down_(stale_while_down) {}

  void note(time_point all_current_as_of) noexcept {
    const bool is_linked = all_current_as_of != time_point::min();
    all_until_ = is_linked ? later(all_current_as_of, max_staleness_) : time_point::min();
    if (is_linked) all_last_current_ = all_current_as_of;
  }

  void note(news_by_key of_key) {
    const std::lock_guard lock(mutex_);
    by_key_.swap(of_key);
  }

  /// Whether this is the child of a fork. It hears of no changes, and the thread that did may have
  /// held any of the store's locks.
  bool is_inherited() const noexcept { return process_.is_inherited(); }

  bool covers_all() const noexcept { return !real_time_.passed(all_until_) && !is_inherited(); }

  bool covers(std::string_view key) const {
    if (covers_all()) return true;
    const shard_news news = news_of(key);
    return news.is_linked && is_within(max_staleness_, news);
  }

  /// Whether a key that is not covered may still be served, as stale.
  bool lingers_for(std::string_view key) const {
    return stale_while_down_.count() != 0 && !covers(key) &&
           is_within(stale_while_down_, news_of(key));
  }

 private:
  bool is_within(time_span span, const shard_news& news) const noexcept {
    return news.current_as_of != time_point::min() &&
           !real_time_.passed(later(news.current_as_of, span));
  }

  shard_news news_of(std::string_view key) const {
    if (is_inherited()) return {time_point::min(), false};
    const std::lock_guard lock(mutex_);
    return by_key_ ? by_key_(key) : shard_news{all_last_current_, false};
  }

  const process_mark process_;
  const environment real_time_;
  const time_span max_staleness_;
  const time_span stale_while_down_;
  std::atomic<time_point> all_until_{time_point::min()};
  std::atomic<time_point> all_last_current_{time_point::min()};
  mutable std::mutex mutex_;
  news_by_key by_key_;
};

}  // namespace holdfast::redis_detail

// What a process remembers of one store's loads that gave no value, or have not yet: the failures
// that are kept, the refreshes that are paused, and those that run in the background.
#pragma once

#include <holdfast/core/context.hpp>

#include <list>
#include <typeindex>
#include <unordered_map>
#include <unordered_set>

namespace holdfast {

/// Any thread may use it. Each function is about the key of its context.
class cache_setbacks : detail::pinned {
 public:
  /// Past this many keys, the one that was noted longest ago is forgotten.
  static constexpr std::size_t max_keys = 10'000;

  struct kept_failure {
    failure error;
    std::type_index value_type;
    std::vector<std::string> tags;
    std::uint64_t tags_as_of;  ///< The `tag_book`'s position when the load began.
  };

  void keep(const context& ctx, kept_failure failed, time_span ttl);
  std::shared_ptr<const kept_failure> failure_of(const context& ctx) const;

  /// `expires` tells the value that failed to be refreshed from any that replaces it.
  void pause(const context& ctx, time_point expires, time_span span);
  bool is_paused(const context& ctx, time_point expires) const;

  /// Null while another claim on the key lives. It must not outlive this.
  std::shared_ptr<void> claim_refresh(const context& ctx);

  /// Every key, if it is empty.
  void forget(std::string_view key);

 private:
  struct setback {
    std::string key;
    time_point until;
    std::shared_ptr<const kept_failure> failed;  // Null for a pause.
    time_point expires;
  };

  using setback_list = std::list<setback>;

  void add(const environment& env, setback noted);
  const setback* find(const context& ctx) const noexcept;
  void move_out(std::string_view key, setback_list& to) noexcept;

  std::atomic<bool> is_in_use_{false};
  mutable std::mutex mutex_;
  setback_list oldest_first_;
  std::unordered_map<std::string_view, setback_list::iterator> by_key_;
  std::unordered_set<std::string> refreshing_;
};

}  // namespace holdfast

// What the attempts of one load have said about their values, and the value that they would
// replace.
#pragma once

#include <holdfast/any_value.hpp>
#include <holdfast/base/brief_mutex.hpp>
#include <holdfast/base/require.hpp>
#include <holdfast/result.hpp>

#include <atomic>
#include <unordered_map>
#include <vector>

namespace holdfast {

/// What one value deserves of a cache.
struct value_terms {
  std::optional<time_span> ttl{};  ///< In place of the cache's. With zero nothing is kept.
  std::vector<std::string> tags{};
  time_span max_ttl = forever;     ///< Cuts the TTL short, and that of a kept failure too.
  bool stays_as_previous = false;  ///< Once it has expired, for one more of the cache's TTLs.
};

/// What one attempt has said: for all the keys that it loads, and for single ones.
struct stated_terms {
  /// What it said of `key` alone comes first.
  value_terms of(std::string_view key) const;

  value_terms for_all{};
  std::unordered_map<std::string, value_terms> by_key{};
};

namespace detail {

/// With its tags sorted and distinct. Throws `std::invalid_argument` for a bad one, or too many.
value_terms checked_terms(const value_terms& given);

/// Any thread may use it. An attempt that is left behind shares it.
class terms_recorder : pinned {
 public:
  terms_recorder(std::shared_ptr<const void> kept, any_value value, std::size_t keys) noexcept;
  ~terms_recorder();

  // With an empty key these are for all of them.
  void keep_for(int attempt, std::string_view key, time_span ttl);
  void tag(int attempt, std::string_view key, std::string_view name);

  void keep_at_most(int attempt, time_span ttl);
  void keep_as_previous(int attempt);

  /// For an outcome that an attempt of another call has given.
  void adopt(value_terms terms);

  template <class T>
  void sign(int attempt, result<T>& outcome) noexcept {
    history_of(outcome).giver = static_cast<std::uint16_t>(attempt);
    if (outcome || !has_succeeded_) last_giver_ = history_of(outcome).giver;
    if (outcome) has_succeeded_ = true;
  }

  /// A result that a policy has built anew counts as that of the latest success.
  template <class T>
  stated_terms take(const result<T>& outcome) {
    if (!is_written_) return {};
    const std::uint16_t giver = history_of(outcome).giver;
    return take_those_of(giver != 0 ? giver : last_giver_.load());
  }

  const any_value previous;

 private:
  stated_terms& those_of(int attempt);
  value_terms& those_of(int attempt, std::string_view key);
  stated_terms take_those_of(int attempt);

  const std::shared_ptr<const void> kept_;
  const std::size_t keys_;
  std::atomic<std::uint16_t> last_giver_{0};
  std::atomic<bool> has_succeeded_{false};
  std::atomic<bool> is_written_{false};
  brief_mutex mutex_;
  std::vector<std::pair<std::uint16_t, stated_terms>> by_attempt_;
};

}  // namespace detail
}  // namespace holdfast

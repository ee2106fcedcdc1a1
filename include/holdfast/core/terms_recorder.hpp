// What the attempts of one load have said about their values, and the value that they would
// replace.
#pragma once

#include <holdfast/any_value.hpp>
#include <holdfast/base/brief_mutex.hpp>
#include <holdfast/base/require.hpp>
#include <holdfast/core/surroundings.hpp>

#include <atomic>
#include <unordered_map>
#include <vector>

namespace holdfast {

namespace detail {

struct terms_by_key {
  value_terms for_all;
  std::unordered_map<std::string, value_terms> by_key;
};

/// Any thread may use it. An attempt that is left behind shares it.
class terms_recorder : pinned {
 public:
  terms_recorder(std::shared_ptr<const void> kept, any_value value, std::size_t keys) noexcept;

  // With an empty key these are for all of them.
  void keep_for(int attempt, std::string_view key, time_span ttl);
  void tag(int attempt, std::string_view key, std::string_view name);

  void keep_at_most(int attempt, time_span ttl);
  void keep_as_previous(int attempt);

  /// For an outcome that an attempt of another call has given.
  void adopt(value_terms terms);

  void sign(int attempt, any_result& outcome) noexcept {
    history_of(outcome).giver = static_cast<std::uint16_t>(attempt);
    if (outcome || !has_succeeded_) last_giver_ = history_of(outcome).giver;
    if (outcome) has_succeeded_ = true;
  }

  /// With no `giver`, as for a result that a policy has built anew, those of the latest success.
  /// A value that stands in for failed attempts keeps what they have forbidden, but not their TTL.
  stated_terms take(std::uint16_t giver, bool is_value) {
    if (!is_written_) return {};
    const std::lock_guard lock(mutex_);
    terms_by_key said = std::exchange(those_of(giver != 0 ? giver : last_giver_.load()), {});
    const bool stands_in = is_value && last_giver_ != 0 && !has_succeeded_;
    if (stands_in && said.for_all.ttl > time_span()) said.for_all.ttl.reset();
    return {std::make_shared<terms_by_key>(std::move(said))};
  }

  const any_value previous;

 private:
  terms_by_key& those_of(int attempt);
  value_terms& those_of(int attempt, std::string_view key);

  const std::shared_ptr<const void> kept_;
  const std::size_t keys_;
  std::atomic<std::uint16_t> last_giver_{0};
  std::atomic<bool> has_succeeded_{false};
  std::atomic<bool> is_written_{false};
  brief_mutex mutex_;
  std::vector<std::pair<std::uint16_t, terms_by_key>> by_attempt_;
};

}  // namespace detail
}  // namespace holdfast

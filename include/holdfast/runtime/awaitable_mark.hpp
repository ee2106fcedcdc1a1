// How a call that an awaitable makes finds that awaitable's attempt: by its cancellation slot,
// which no coroutine spawned from it shares.
#pragma once

#include <holdfast/runtime/nesting.hpp>

#include <boost/asio/cancellation_signal.hpp>
#include <boost/intrusive/set.hpp>

#include <array>
#include <bit>

namespace holdfast::detail {

/// Marks the awaitable that has `slot` as one that passes `passed_on` on to its calls.
class awaitable_mark : public boost::intrusive::set_base_hook<>, pinned {
 public:
  awaitable_mark(asio::cancellation_slot slot, const inheritance& passed_on);
  ~awaitable_mark();

  /// For an async call whose handler has `slot`, and that obeys `stop`.
  static inheritance inherited_by(asio::cancellation_slot slot, const std::stop_token& stop);

 private:
  struct by_hash {
    using type = std::size_t;
    type operator()(const awaitable_mark& mark) const noexcept { return mark.hash_; }
  };

  static std::size_t hash_of(asio::cancellation_slot slot) noexcept;

  struct alignas(64) shard {
    std::mutex mutex;
    boost::intrusive::multiset<awaitable_mark, boost::intrusive::key_of_value<by_hash>> marks;
  };

  static shard& shard_of(std::size_t hash);

  const asio::cancellation_slot slot_;
  const std::size_t hash_;
  const inheritance& passed_on_;
  shard* home_ = nullptr;
};

}  // namespace holdfast::detail

// How a call that an operation makes on another host finds that operation's attempt.
//
// A task needs none of this: it has its context. A function is known by its thread, and an
// awaitable by its cancellation slot, which no coroutine spawned from it shares.
#pragma once

#include <holdfast/core/call_info.hpp>

#include <boost/asio/cancellation_signal.hpp>
#include <boost/intrusive/set.hpp>

#include <array>
#include <bit>

namespace holdfast::detail {

/// What a nested call takes over from the attempt that makes it.
struct inheritance {
  static inheritance of(context& ctx) {
    return {lineage::hold(ctx.lineage()), ctx.scope().tightest_deadline()};
  }

  lineage_ptr inside{};
  outer_deadline deadline{};
};

/// Marks this thread as running a plain function's attempt.
class function_mark : pinned {
 public:
  explicit function_mark(const call_info& info) noexcept
      : previous_(std::exchange(current(), &info)) {}
  ~function_mark() { current() = previous_; }

  /// A call has the attempt's deadline only if it is given the attempt's stop token.
  static outer_deadline deadline_for(const std::stop_token& stop) {
    const call_info* const attempt = current();
    if (attempt == nullptr || !stop.stop_possible() || attempt->stop_token() != stop) return {};
    return attempt->tightest_deadline();
  }

 private:
  static const call_info*& current() noexcept {
    thread_local constinit const call_info* attempt = nullptr;
    return attempt;
  }

  const call_info* previous_;
};

/// Marks the awaitable that has `slot` as one that passes `passed_on` on to its calls.
class awaitable_mark : public boost::intrusive::set_base_hook<>, pinned {
 public:
  awaitable_mark(asio::cancellation_slot slot, const inheritance& passed_on)
      : id_(id_of(slot)), passed_on_(passed_on) {
    if (!passed_on.inside && passed_on.deadline.at == time_point::max()) return;
    home_ = &shard_of(id_);
    const std::lock_guard lock(home_->mutex);
    home_->marks.insert(*this);
  }

  ~awaitable_mark() {
    if (home_ == nullptr) return;
    const std::lock_guard lock(home_->mutex);
    home_->marks.erase(home_->marks.iterator_to(*this));
  }

  /// For an async call whose handler has `slot`, and that obeys `stop`.
  static inheritance inherited_by(asio::cancellation_slot slot, const std::stop_token& stop) {
    if (slot.is_connected()) {
      shard& home = shard_of(id_of(slot));
      const std::lock_guard lock(home.mutex);
      const auto mark = home.marks.find(id_of(slot));
      if (mark != home.marks.end()) return mark->passed_on_;
    }
    return {nullptr, function_mark::deadline_for(stop)};
  }

 private:
  struct by_id {
    using type = std::uintptr_t;
    type operator()(const awaitable_mark& mark) const noexcept { return mark.id_; }
  };

  struct shard;

  // Slots can be compared but not ordered, so their bytes are.
  static std::uintptr_t id_of(asio::cancellation_slot slot) noexcept {
    static_assert(std::has_unique_object_representations_v<asio::cancellation_slot>);
    return std::bit_cast<std::uintptr_t>(slot);
  }

  struct alignas(64) shard {
    std::mutex mutex;
    boost::intrusive::multiset<awaitable_mark, boost::intrusive::key_of_value<by_id>> marks;
  };

  static shard& shard_of(std::uintptr_t id) {
    constexpr std::size_t count = 61;
    return process_wide<std::array<shard, count>>::get()[id % count];
  }

  const std::uintptr_t id_;
  const inheritance& passed_on_;
  shard* home_ = nullptr;
};

}  // namespace holdfast::detail

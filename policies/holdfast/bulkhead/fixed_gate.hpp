// The permits of one partition of a bulkhead.
#pragma once

#include <holdfast/sync/permit_pool.hpp>

namespace holdfast::detail {

/// A `permit_gate` that learns nothing from its calls.
class fixed_gate {
 public:
  struct rules {
    std::size_t permits;
    std::size_t max_queued;
  };

  fixed_gate(const rules& given, const std::string& /*name*/) noexcept
      : pool(given.permits, given.max_queued), has_queue_(given.max_queued != 0) {}

  void set_rules(const rules& given) {
    has_queue_ = given.max_queued != 0;
    pool.resize(given.permits, given.max_queued);
  }

  bool has_queue() const noexcept { return has_queue_; }
  static void on_full() noexcept {}
  static std::monostate on_begin(const context&) noexcept { return {}; }
  static void on_end(const context&, std::monostate, const failure*) noexcept {}

  permit_pool pool;

 private:
  std::atomic<bool> has_queue_;
};

}  // namespace holdfast::detail

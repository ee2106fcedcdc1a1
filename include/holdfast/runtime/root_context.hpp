// The outermost context of a host, which the caller's stop token stops.
#pragma once

#include <holdfast/runtime/nesting.hpp>

namespace holdfast::detail {

class root_context : pinned {
 public:
  root_context(host& where, const std::stop_token& stop, inheritance inherited)
      : inherited_(std::move(inherited)),
        ctx_(where, real_, no_call_, inherited_.inside.get(), if_pending(inherited_.deadline)),
        link_(stop, callback::to<&context::request_stop>(ctx_)) {}

  context& get() noexcept { return ctx_; }

  /// Takes the callback off the caller's token, which may live much longer.
  void detach() noexcept {
    std::destroy_at(&link_);
    std::construct_at(&link_, std::stop_token(), callback());
  }

 private:
  // A call that begins after the deadline is cleaning up, and has all the time that it needs.
  static const outer_deadline* if_pending(const outer_deadline& deadline) noexcept {
    return deadline.at == time_point::max() || deadline.has_passed() ? nullptr : &deadline;
  }

  const inheritance inherited_;
  environment real_;
  call_state no_call_;
  context ctx_;
  std::stop_callback<callback> link_;  // In an optional, it makes GCC 12 warn falsely at -O2.
};

}  // namespace holdfast::detail

// Being told when a scope is stopped, by request or by its deadline.
#pragma once

#include <holdfast/core/stop_scope.hpp>

namespace holdfast::detail {

class stop_watch : pinned {
 public:
  /// Calls `on_stop` when `scope` stops, or now if it has: from any thread, under a lock, and
  /// perhaps more than once. It may post work, and never runs a user's code.
  stop_watch(stop_scope& scope, callback on_stop) : scope_(scope) {
    node_.on_stop = on_stop;
    if (!start(on_stop)) on_stop();
  }

  /// Requests stop on `token` when `scope` stops: in place for a request, as a chore for a
  /// deadline.
  stop_watch(stop_scope& scope, std::stop_source& token) : scope_(scope) {
    node_.token = &token;
    if (!start(callback::to<&stop_watch::post_token>(*this))) token.request_stop();
  }

  ~stop_watch() { scope_.unlink(node_); }

 private:
  // Links before it looks, so that no request falls between the two.
  bool start(callback on_deadline) {
    if (scope_.deadline() != time_point::max()) {
      timer_.emplace(scope_.where().timers(scope_.env()), scope_.deadline(), timer_kind::deadline,
                     on_deadline);
    }
    scope_.link(node_);
    return !scope_.stop_requested();
  }

  void post_token() noexcept {
    scope_.where().post_chore(scope_.env(),
                              [token = *node_.token]() mutable { token.request_stop(); });
  }

  stop_scope& scope_;
  stop_node node_;
  std::optional<timer> timer_;
};

}  // namespace holdfast::detail

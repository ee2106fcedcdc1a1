// How far a client's default timeouts give way, so that they undercut nothing that its user has
// set.
#pragma once

#include <holdfast/http_client.hpp>

namespace holdfast::http::detail {

struct time_limits {
  std::optional<time_needed> needed;  ///< Nothing where the defaults suffice.
  time_span total = forever;          ///< The limit of `total_timeout` for this call.
};

/// `within` is the call's own. An upload that is streamed is bounded by `idle_timeout` instead.
inline time_limits limits_for(const erased_policies& policies, const client_options& given,
                              time_span within, bool streams_request, bool streams_response) {
  using seconds = std::chrono::duration<double>;
  const auto total = policies.total_limit ? policies.total_limit() : total_timeout_options{forever};
  const auto attempt = policies.attempt_limit ? policies.attempt_limit() : timeout_options();
  const bool is_total_default = total.as_default.holds_for(total.after);
  const auto if_set = [](time_span limit) { return limit != forever ? limit : time_span(); };

  // The deadline of a stream is mostly for its body, and must not let a silent server hold it.
  const time_span own = std::min(if_set(within), streams_response ? given.idle_timeout : forever);
  const time_span chosen = policies.total_limit && !is_total_default ? total.after : time_span();
  const time_span to_connect = seconds(given.connect_timeout) + std::chrono::seconds(4);
  time_needed needed{std::max({own, if_set(chosen), to_connect}), if_set(within)};

  if (is_total_default) {
    const retry_options usual;
    const retry_options retries = policies.retries ? policies.retries() : retry_options{1};
    const time_span each = attempt.as_default.holds_for(attempt.after) ? to_connect : attempt.after;
    if (each > usual_attempt || retries.attempts > usual.attempts || retries.delay > usual.delay ||
        retries.max_delay > usual.max_delay) {
      const seconds turn = seconds(std::max(each, usual_attempt)) + seconds(retries.max_delay);
      needed.in_all = std::max<time_span>(needed.in_all, retries.attempts * turn);
    }
  }
  if (streams_request) needed = {forever, forever};
  if (needed.for_attempt <= usual_attempt && needed.in_all <= usual_total) return {{}, total.after};
  return {needed, is_total_default ? std::max(total.after, needed.in_all) : total.after};
}

/// The deadline of a caller whose work takes several calls.
class own_deadline {
 public:
  own_deadline(const environment& env, time_span within)
      : env_(env), within_(within), end_(later(env.now(), within)) {}

  const environment& env() const noexcept { return env_; }
  time_span left() const noexcept { return env_.time_until(end_); }
  failure missed() const { return {holdfast::errc::total_timeout, within_, nullptr}; }

 private:
  environment env_;
  time_span within_;
  time_point end_;
};

}  // namespace holdfast::http::detail

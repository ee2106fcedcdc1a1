// What an attempt tells the cache, which must hold for each redirect on its way too.
#pragma once

#include <holdfast/http/exchange.hpp>

namespace holdfast::http::detail {

class cache_terms {
 public:
  cache_terms(const exchange& of, const call_info& info, const environment& env) noexcept
      : call_(of), info_(info), env_(env) {}

  /// Makes the request conditional, if the cache has an older answer to it.
  void ask_for_changes(hop& first) {
    const response* const stored = call_.is_shared ? info_.previous<response>() : nullptr;
    auto condition = stored && call_.selects(*stored) ? condition_for(*stored) : std::nullopt;
    if (!condition) return;
    first.fields.push_back(std::move(*condition));
    stored_ = stored;
  }

  void on_redirect(const response& redirect, hop& next) {
    if (!call_.is_shared) return;
    if (std::exchange(stored_, nullptr) != nullptr) next.fields.pop_back();
    weigh(redirect);
    is_personal_ = is_personal_ || redirect.headers.contains("Vary");
    was_redirected_ = true;
  }

  /// Gives what the cache must know of it later.
  response_notes on_answer(response& answer) {
    if (!call_.is_shared) return {};
    if (answer.status == 304 && stored_ != nullptr) answer = renewed(*stored_, std::move(answer));
    weigh(answer);
    info_.keep_at_most(is_personal_ ? time_span() : freshness_);
    info_.tag(tag_for(call_.where));
    if (!is_personal_ && !was_redirected_ && answer.status == 200 && condition_for(answer))
      info_.keep_as_previous();
    return {
        {}, is_personal_ ? "*" : variant_for(answer, call_.asked.headers), made_at(answer, env_)};
  }

 private:
  void weigh(const response& answer) {
    is_personal_ = is_personal_ || is_personal(answer, call_.has_credentials);
    freshness_ = std::min(freshness_, freshness_of(answer, env_));
  }

  const exchange& call_;
  const call_info& info_;
  const environment& env_;
  const response* stored_ = nullptr;
  time_span freshness_ = forever;
  bool is_personal_ = false;
  bool was_redirected_ = false;
};

}  // namespace holdfast::http::detail

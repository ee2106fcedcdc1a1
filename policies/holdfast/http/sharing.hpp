// A request's way through a pipeline that has `cache` or `dedupe`.
//
// Only the answer says which requests it suits. So a request first takes what its URL and
// credentials give. If that is another variant, it asks again under a key for its own; and if that
// is for nobody else, it asks alone. The key of a further variant has the random number of the
// first answer, so that once a newer answer has replaced that one, no older variant comes back.
#pragma once

#include <holdfast/cache.hpp>
#include <holdfast/http/attempt.hpp>
#include <holdfast/http/defaults.hpp>
#include <holdfast/pipeline.hpp>

namespace holdfast::http::detail {

/// What `read` makes of the options in force of the policy with that role, or else `otherwise`.
template <class Role, class Value, class Read, class... Policies>
Value option_of(const pipeline<Policies...>& api, Value otherwise, Read read) {
  const auto ask = [&]<class Policy>(std::type_identity<Policy>) {
    if constexpr (has_role<Policy, Role>)
      otherwise = std::invoke(read, api.template get<Policy>().current_options());
  };
  (ask(std::type_identity<Policies>()), ...);
  return otherwise;
}

/// What a request must do, having been given another's answer.
enum class next_round : unsigned char { none, own_variant, refresh, alone };

inline const response* answer_in(const result<response>& outcome) noexcept {
  return outcome ? &*outcome : outcome.error().as<response>();
}

/// Whether the client has changed its URL since it was asked for. Only where no tag can tell.
inline bool is_outdated(const response& answer, const exchange& call) {
  const change_log* const changes = call.client->changes.get();
  if (changes == nullptr || !answer.notes) return false;
  const std::int64_t made_at = std::max<std::int64_t>(answer.notes->made_at.value_or(0), 0);
  const std::int64_t asked_at =
      answer.notes->asked_at != 0 ? answer.notes->asked_at : made_at * 1'000'000;
  return changes->last_change(call.where.without_user()) > asked_at ||
         (!answer.redirected_to().empty() &&
          changes->last_change(answer.redirected_to()) > asked_at);
}

inline next_round round_after(const response& answer, source from, const exchange& call,
                              std::size_t round, const environment& env) {
  if (!call.selects(answer))
    return round == 0 && answer.variant() != "*" ? next_round::own_variant : next_round::alone;
  if (from == source::fresh && directives(answer.headers).is_never_fresh())
    return next_round::alone;
  const bool is_recent = from == source::fresh || is_recent_enough(answer, call.asked, env);
  return is_recent && !is_outdated(answer, call) ? next_round::none : next_round::refresh;
}

/// Makes another's answer fit for this caller: with its age, and without the other's cookies.
inline void adopt(result<response>& outcome, const environment& env) {
  const source from = outcome.source();
  const auto adjust = [&](response& answer) {
    if (from != source::fresh)
      answer.headers.set("Age", std::to_string(age_of(answer, env).count()));
    answer.headers.erase("Set-Cookie");
  };
  if (outcome) return adjust(*outcome);
  const status_error* const kept = outcome.error().as<status_error>();
  if (kept == nullptr) return;
  status_error own = *kept;
  adjust(own);
  outcome.set_error(fail(std::move(own)));
  outcome.set_source(from);
}

template <class Pipeline>
concept has_cache = requires(const Pipeline& api) { api.store(); };

template <class Pipeline>
concept has_tags =
    has_cache<Pipeline> &&
    (sync_store<typename decltype(std::declval<Pipeline>().store())::element_type> ||
     tagging_store<typename decltype(std::declval<Pipeline>().store())::element_type>);

/// Outdates every answer from that URL, and every run that has begun. A store with no tags loses
/// only the plain GET's, so the rest is outdated for this client alone.
template <class... Policies>
task<result<void>> forget(pipeline<Policies...> api, std::shared_ptr<client_state> client,
                          url where, const environment& env) {
  if (client->changes) client->changes->note(where.without_user(), env);
  if constexpr (has_tags<pipeline<Policies...>>) {
    const std::string tag = tag_for(where);
    co_return co_await api.as_task_invalidate_tag(tag);
  } else if constexpr (has_cache<pipeline<Policies...>>) {
    const std::string key = key_for("GET", where, client->identity);
    const result<bool> removed = co_await api.as_task_invalidate(key);
    if (!removed) co_return removed.error();
  }
  co_return result<void>::success();
}

/// For a request that has gone to the server whatever was stored: removes what it has shown to be
/// old.
template <class... Policies>
task<void> forget_outdated(const pipeline<Policies...>& api, exchange& call,
                           const result<response>& outcome, const environment& env) {
  const std::vector<url> changed = call.take_changes();
  for (const url& each : changed) static_cast<void>(co_await forget(api, call.client, each, env));
  if constexpr (has_cache<pipeline<Policies...>>) {
    if (!call.has_newest_answer() || outcome.source() != source::fresh) co_return;
    const response* const answer = answer_in(outcome);
    const int status = answer != nullptr ? answer->status : 0;
    if (status != 200 && status != 404 && status != 410) co_return;
    if (!call.is_shared()) static_cast<void>(co_await api.as_task_invalidate(call.key));
    if constexpr (has_tags<pipeline<Policies...>>) {
      const std::string tag = tag_for_redirects_to(call.where);
      static_cast<void>(co_await api.as_task_invalidate_tag(tag));
    }
  }
}

template <class... Policies>
task<result<response>> send_shared(pipeline<Policies...> api, std::shared_ptr<exchange> call,
                                   call_options options) {
  const context& ctx = co_await current_context();
  const client_state& client = *call->client;
  const environment& env = client.env.simulation() != nullptr ? client.env : ctx.env();
  const time_point began = env.now();
  const time_span within = options.within;
  const bool may_outlive =
      call->is_shared() &&
      option_of<roles::cache>(api, false, &cache_options::refresh_in_background);
  if (may_outlive) call->may_block = false;

  std::string key = call->key;
  if constexpr (!has_cache<pipeline<Policies...>>) {
    // So that it joins no run from before the latest change.
    const std::int64_t changed =
        call->is_shared() ? client.changes->last_change(call->where.without_user()) : 0;
    if (changed != 0) key.append(" ").append(std::to_string(changed));
  }
  for (std::size_t round = 0;; ++round) {
    const attempt_operation borrowed(call, round);
    task<result<response>> work = may_outlive
                                      ? api.as_task(key, owned(&attempt, call, round), options)
                                      : api.as_task(key, borrowed, options);
    result<response> outcome = co_await std::move(work);
    if (call->use != cache_use::reads) co_await shielded(forget_outdated(api, *call, outcome, env));

    const source from = outcome.source();
    const bool is_own = from == source::fallback ||
                        (from == source::fresh && call->was_attempted[round]) ||
                        !holdfast::detail::allows_hit(&options.values);
    const response* const other = is_own ? nullptr : answer_in(outcome);
    if (other == nullptr) co_return outcome;
    switch (round_after(*other, from, *call, round, env)) {
      case next_round::none: adopt(outcome, env); co_return outcome;
      case next_round::refresh: options.values.add(force_refresh{}); break;
      case next_round::alone: options.values.add(unshared{}); break;
      case next_round::own_variant:
        key.append(" ").append(variant_for(*other, call->asked.headers));
        key.append(other->variant().substr(variant_in(*other).size()));
    }
    const time_span whole = std::min(
        within, option_of<roles::total_timeout>(api, forever, &total_timeout_options::after));
    if (whole != forever) options.within = whole - (env.now() - began);
  }
}

}  // namespace holdfast::http::detail

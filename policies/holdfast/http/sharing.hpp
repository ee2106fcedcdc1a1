// A request's way through a pipeline that has `cache` or `dedupe`.
//
// Only the answer says which requests it suits. So a request first takes what its URL and
// credentials give. If that is another variant, it asks again under a key for its own; and if that
// is for nobody else, it asks alone.
#pragma once

#include <holdfast/cache.hpp>
#include <holdfast/http/attempt.hpp>
#include <holdfast/http/defaults.hpp>
#include <holdfast/pipeline/pipeline.hpp>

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

/// The answer in `outcome`, if it was another request's and does not suit this one. Else null.
inline const response* unsuitable(const result<response>& outcome, const exchange& call,
                                  std::size_t round, const environment& env) {
  const bool is_fresh = outcome.source() == source::fresh;
  if (is_fresh && call.was_attempted[round]) return nullptr;
  const response* const answer = outcome ? &*outcome : outcome.error().as<response>();
  if (answer == nullptr || outcome.source() == source::fallback) return nullptr;
  const bool is_current =
      is_fresh ? !directives(answer->headers).is_never_fresh()
               : age_of(*answer, env) <= directives(call.asked.headers).max_age.value_or(forever);
  return is_current && call.selects(*answer) ? nullptr : answer;
}

/// Removes every answer from that URL. A store with no tags loses only the plain GET's.
template <class... Policies>
task<result<void>> forget(pipeline<Policies...> api, url where) {
  using store_type = typename decltype(api.store())::element_type;
  if constexpr (sync_store<store_type> || tagging_store<store_type>) {
    const std::string tag = tag_for(where);
    co_return co_await api.as_task_invalidate_tag(tag);
  } else {
    const std::string key = key_for("GET", where, {});
    const result<bool> removed = co_await api.as_task_invalidate(key);
    if (!removed) co_return removed.error();
    co_return result<void>::success();
  }
}

template <class... Policies>
task<result<response>> send_shared(pipeline<Policies...> api, std::shared_ptr<exchange> call,
                                   call_options options) {
  const context& ctx = co_await current_context();
  const environment& env = call->net->env.simulation() != nullptr ? call->net->env : ctx.env();
  const time_point began = env.now();
  const time_span within = options.within;
  const bool may_outlive =
      call->is_shared && option_of<roles::cache>(api, false, &cache_options::refresh_in_background);
  if (may_outlive) call->may_block = false;

  std::string key = call->key;
  for (std::size_t round = 0;; ++round) {
    const attempt_operation borrowed(call, round);
    task<result<response>> work = may_outlive
                                      ? api.as_task(key, owned(&attempt, call, round), options)
                                      : api.as_task(key, borrowed, options);
    result<response> outcome = co_await std::move(work);
    if constexpr (requires { api.store(); }) {
      if (outcome && outcome.source() == source::fresh && call->changes_resource())
        static_cast<void>(co_await shielded(forget(api, call->where)));
    }
    const bool is_alone = options.values.get<unshared>() != nullptr;
    const response* const other = is_alone ? nullptr : unsuitable(outcome, *call, round, env);
    if (other == nullptr) {
      if (outcome && (outcome.source() == source::cache || outcome.source() == source::stale))
        outcome->headers.set("Age", std::to_string(age_of(*outcome, env).count()));
      co_return outcome;
    }

    if (round == 0 && other->variant() != "*" && !call->selects(*other)) {
      key.append(" ").append(variant_for(*other, call->asked.headers));
    } else {
      options.values.add(unshared{});
    }
    const time_span whole = std::min(
        within, option_of<roles::total_timeout>(api, forever, &total_timeout_options::after));
    if (whole != forever) options.within = whole - (env.now() - began);
  }
}

}  // namespace holdfast::http::detail

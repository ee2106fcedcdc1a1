// A value's way into a pipeline's cache, with no load.
#pragma once

#include <holdfast/core/terms_recorder.hpp>
#include <holdfast/pipeline/chain.hpp>

#include <boost/mp11/algorithm.hpp>

namespace holdfast::detail {

template <class Policy>
using has_a_store = std::bool_constant<has_store<Policy>>;

template <class Chain>
using cache_place = boost::mp11::mp_find_if<typename Chain::policy_types, has_a_store>;

template <class Chain, class Value>
concept takes_puts =
    requires(boost::mp11::mp_at<typename Chain::policy_types, cache_place<Chain>>& cache,
             context& ctx, const Value& value, const value_terms& terms) {
      { cache.put(ctx, value, terms) } -> std::same_as<task<void>>;
    };

template <class Value, takes_puts<Value> Chain>
task<result<void>> put_through(const std::shared_ptr<Chain>& policies, std::string_view key,
                               Value value, const value_terms& terms) {
  require_key(key);
  value_terms checked{terms.ttl, {}, terms.max_ttl, terms.stays_as_previous};
  for (const std::string& name : terms.tags) add_tag(checked.tags, name);
  return policies->keys().template change<void>(
      key, [policies, value = std::move(value), checked = std::move(checked)](const auto&,
                                                                              context& ctx) {
        return policies->template at<cache_place<Chain>::value>().put(ctx, value, checked);
      });
}

}  // namespace holdfast::detail

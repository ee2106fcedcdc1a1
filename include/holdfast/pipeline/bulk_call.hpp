// One `run_many`. Each distinct key is a call of its own as far as the cache, so that it is found,
// shared, fenced and stored like any other. Those that must be loaded then meet in a round, which
// goes through the rest of the policies once.
#pragma once

#include <holdfast/pipeline/bulk_operation.hpp>
#include <holdfast/pipeline/checks.hpp>

namespace holdfast::detail {

/// All that depends on the types of a pipeline and of a bulk operation.
struct bulk_plan {
  call_plan<boxed_value> of_key;
  std::size_t first;  ///< The policies from here up to `end` keep or share a key's value.
  std::size_t end;
  bool has_async_store;

  const stage* const* round_stages;
  const value_kind* map;
  const operation_kind* round_op;
  /// Gives the operation of one round.
  boxed_value (*bind)(void* op, std::shared_ptr<const key_span> keys);
  /// Moves a key's value out of the map. False if there is none.
  bool (*take)(boxed_value& map, const std::string& key, result_slot& to);
};

task<std::vector<any_result>> call_many(chain_ptr policies, const bulk_plan& plan, boxed_value op,
                                        key_list keys, call_options options);

template <class Policy>
concept is_per_key = role_t<Policy>::is_per_key;

/// The policies that keep or share a key's value, and any right inside them that is `is_per_key`.
template <class List>
struct per_key;

template <class... Policies>
struct per_key<policy_list<Policies...>> {
  static constexpr std::array<bool, sizeof...(Policies) + 1> shares{
      (has_store<Policies> || shares_runs<Policies>)...};
  static constexpr std::array<bool, sizeof...(Policies) + 1> follows{is_per_key<Policies>...};

  static constexpr std::size_t end = [] {
    auto at =
        static_cast<std::size_t>(shares.rend() - std::find(shares.rbegin(), shares.rend(), true));
    while (follows[at]) ++at;
    return at;
  }();
  static constexpr std::size_t first = std::min<std::size_t>(
      end,
      static_cast<std::size_t>(std::find(shares.begin(), shares.end(), true) - shares.begin()));
};

template <class T>
task<std::vector<result<T>>> unbox_all(task<std::vector<any_result>> work) {
  std::vector<any_result> boxed = co_await std::move(work);
  std::vector<result<T>> results;
  results.reserve(boxed.size());
  for (any_result& each : boxed) results.push_back(unbox<T>(each));
  co_return results;
}

/// `Op` is a reference if the call lends it.
template <class Chain, class Op>
class bulk_adapter {
  using callee = std::remove_reference_t<Op>;
  using map = map_of<callee>;
  using value = typename bulk_value<callee>::type;
  using places = per_key<typename Chain::policy_types>;

  struct held {
    Op op;
  };

 public:
  template <class Given>
  static task<std::vector<result<value>>> run(chain_ptr policies, Given&& op, key_list keys,
                                              call_options options) {
    boxed_value kept(kind_of<held, false>, held{std::forward<Given>(op)});
    return unbox_all<value>(
        call_many(std::move(policies), plan, std::move(kept), std::move(keys), std::move(options)));
  }

 private:
  static std::optional<any_result> shortcut(const chain& of, std::string_view key,
                                            const environment& env) noexcept {
    std::optional<result<value>> known = Chain::template shortcut<value>(of, key, env);
    if (!known) return std::nullopt;
    result_slot slot{&kind_of<stored_t<value>>};
    try {
      slot.take(*known);
    } catch (...) {
      slot.set_thrown();
    }
    return std::move(slot.outcome);
  }

  static boxed_value bind(void* op, std::shared_ptr<const key_span> keys) {
    return {kind_of<with_keys<callee>, false>,
            with_keys<callee>(static_cast<held*>(op)->op, std::move(keys))};
  }

  static bool take(boxed_value& values, const std::string& key, result_slot& to) {
    map& all = values.get<map>();
    const auto found = all.find(key);
    if (found == all.end()) return false;
    to.take(found->second);
    return true;
  }

  static constexpr bulk_plan plan{
      {Chain::template stages<value, 0, places::end>.data(), &kind_of<stored_t<value>>, &shortcut},
      places::first,
      places::end,
      async_store<typename Chain::store_type>,
      Chain::template stages<map, places::end>.data(),
      &kind_of<map, false>,
      &operation_kind_of<with_keys<callee>>,
      &bind,
      &take};
};

}  // namespace holdfast::detail

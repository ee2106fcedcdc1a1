// One `run_many`. Each distinct key is a call of its own as far as the cache, so that it is found,
// shared, fenced and stored like any other. Those that must be loaded then meet in a round, which
// goes through the rest of the policies once.
#pragma once

#include <holdfast/pipeline/bulk_operation.hpp>
#include <holdfast/pipeline/call.hpp>
#include <holdfast/pipeline/key_in_round.hpp>
#include <holdfast/sync/task_group.hpp>

#include <array>

namespace holdfast::detail {

template <class Policy>
concept is_fallback = std::same_as<typename Policy::role, roles::fallback>;

/// The policies that keep or share a key's value, and a fallback right inside them, which can stand
/// in for nothing but one key's.
template <class List>
struct per_key;

template <class... Policies>
struct per_key<policy_list<Policies...>> {
  static constexpr std::array<bool, sizeof...(Policies) + 1> shares{
      (has_store<Policies> || shares_runs<Policies>)...};
  static constexpr std::array<bool, sizeof...(Policies) + 1> falls_back{is_fallback<Policies>...};

  static constexpr std::size_t end = [] {
    auto at =
        static_cast<std::size_t>(shares.rend() - std::find(shares.rbegin(), shares.rend(), true));
    while (falls_back[at]) ++at;
    return at;
  }();
  static constexpr std::size_t first = std::min<std::size_t>(
      end,
      static_cast<std::size_t>(std::find(shares.begin(), shares.end(), true) - shares.begin()));
};

/// `Op` is a reference if the call lends it.
template <class Chain, class Op>
class bulk_call : public bulk_rounds {
  using callee = std::remove_reference_t<Op>;
  using map = map_of<callee>;
  using value = typename bulk_value<callee>::type;
  using places = per_key<typename Chain::policy_types>;

 public:
  bulk_call(std::shared_ptr<Chain> policies, Op op)
      : bulk_rounds(std::bind_front(&bulk_call::load, this)),
        policies_(std::move(policies)),
        op_(std::forward<Op>(op)) {}

  static task<std::vector<result<value>>> run(std::shared_ptr<bulk_call> self, key_list keys,
                                              call_options options) {
    const key_span all = keys.all();
    std::unordered_map<std::string_view, std::size_t> first_place;
    std::vector<std::size_t> distinct;
    for (std::size_t at = 0; at < all.size(); ++at) {
      if (first_place.emplace(all[at], at).second) distinct.push_back(at);
    }

    std::vector<std::optional<result<value>>> outcomes(all.size());
    std::array starting{self->awaited.expect_key(), self->left_behind.expect_key()};
    const auto start = [&](std::size_t at) -> task<void> {
      if (at == all.size()) co_return void(starting = {});
      const key_entry entry{self, at};
      task<result<value>> one = as_step(call<value, places::first>(
          self->policies_, std::string_view(all[at]), operation_ref<value>(entry), &options));
      result<value> outcome = co_await std::move(one);
      outcomes[at].emplace(std::move(outcome));
    };
    distinct.push_back(all.size());  // Once all have started, the first round may.
    co_await for_each_together(distinct, start);

    std::vector<result<value>> results;
    results.reserve(all.size());
    for (std::size_t at = 0; at < all.size(); ++at) {
      outcomes[at] ? results.push_back(std::move(*outcomes[at]))
                   : results.push_back(results[first_place[all[at]]]);
    }
    co_return results;
  }

 private:
  /// Where a key has passed the outer policies. It is not waited for before that, since one of
  /// those may be holding it back for another key.
  struct key_entry {
    static constexpr bool is_inner_step = true;

    task<result<value>> operator()(context& ctx) const {
      key_in_round<map, is_owned_bulk<callee>> key(of, place);
      if constexpr (async_store<typename Chain::store_type>) co_await key.take_room();
      const event_observer on_join = [&key](const any_event& event) {
        if (event.as<join_event>() != nullptr) key.step_aside();
      };
      context inside = ctx.child();
      const observation observed(inside, on_join);
      const route<Chain, value, places::first, places::end> path(*of->policies_,
                                                                 operation_ref<value>(key));
      co_return co_await path.start(inside);
    }

    const std::shared_ptr<bulk_call>& of;
    std::size_t place;
  };

  task<round_outcome> load(context& inside, std::shared_ptr<const key_span> keys) {
    const attempt_terms said(keys->size());
    said.listen_in(inside);
    with_keys<callee> op(op_, std::move(keys));
    const route<Chain, map, places::end> path(*policies_, operation_ref<map>(op));
    result<map> outcome = co_await path.start(inside);
    round_outcome round{.origin = outcome.source(), .terms = said.take(outcome)};
    outcome ? void(round.values = std::make_shared<map>(std::move(*outcome)))
            : void(round.error = outcome.error());
    co_return round;
  }

  const std::shared_ptr<Chain> policies_;
  Op op_;
};

}  // namespace holdfast::detail

// From a pipeline's type and its constructor's arguments to its chain.
#pragma once

#include <holdfast/pipeline/checks.hpp>

namespace holdfast::detail {

template <class... Policies>
inline constexpr bool are_valid =
    mistake::report<pipeline_mistake<store_among<Policies...>, Policies...>>;

/// An empty one after a mistake, so that its one error has no sequel.
template <class... Policies>
using chain_for = std::conditional_t<are_valid<Policies...>,
                                     chain<store_among<Policies...>, Policies...>, chain<no_store>>;

template <class... Policies>
struct builder {
  using store_type = store_among<Policies...>;
  using made = chain_for<Policies...>;

  template <class... Args>
  static std::shared_ptr<made> build(const Args&... args) {
    using found = typename constructor_of<store_type, Policies...>::template given<Args...>;
    constexpr bool is_valid = are_valid<Policies...>;
    [[maybe_unused]] const std::tuple<single_owner<Args>...> owners(args...);
    if constexpr (is_valid && mistake::report<mistake::when<is_valid, typename found::type>>) {
      environment env;
      std::shared_ptr<store_type> store;
      const auto take = [&]<class Argument>(const Argument& argument) {
        if constexpr (std::same_as<Argument, environment>) env = argument;
        if constexpr (is_store_argument<Argument, store_type>) store = argument;
      };
      (take(args), ...);
      if constexpr ((has_store<Policies> || ...) && !(is_store_argument<Args, store_type> || ...)) {
        store = std::make_shared<store_type>();
      }
      keyspace<store_type> keys(std::move(store), std::move(env), made::shares_values);
      if constexpr ((is_settings<Args> || ...)) {
        using section =
            first_other_than<void, std::conditional_t<is_settings<Args>, Args, void>...>;
        return std::get<const section&>(std::tie(args...))
            .template build<Policies...>(std::move(keys), args...);
      } else {
        return std::make_shared<made>(std::move(keys), std::make_shared<char>(), args...);
      }
    } else {
      return nullptr;
    }
  }
};

}  // namespace holdfast::detail

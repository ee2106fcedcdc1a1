// A pipeline's policies, built from its constructor's arguments.
#pragma once

#include <holdfast/pipeline/holder.hpp>
#include <holdfast/pipeline/keyspace.hpp>

#include <boost/hana/basic_tuple.hpp>

namespace holdfast::detail {

template <class Store, class... Policies>
class chain : public std::enable_shared_from_this<chain<Store, Policies...>>, pinned {
 public:
  static constexpr bool has_key = (needs_key<Policies> || ...);
  static constexpr bool has_deadline = (sets_deadline<Policies> || ...);
  static constexpr bool shares_values = ((shares_runs<Policies> || has_store<Policies>) || ...);
  static constexpr bool is_followed = (follows_attempts<Policies> || ...);
  static constexpr std::size_t size = sizeof...(Policies);
  using store_type = Store;
  using policy_types = policy_list<Policies...>;

  /// Chains share runs if they have the same store and `group`.
  template <class... Args>
  chain(keyspace<Store> keys, std::shared_ptr<const void> group, const Args&... args)
      : keys_(std::move(keys)), group_(std::move(group)), policies_(make<Policies>(args...)...) {}

  /// From a section of the settings.
  chain(std::string section, keyspace<Store> keys, policy_ptr<Policies>... made)
      : keys_(std::move(keys)),
        group_(std::make_shared<char>()),
        section_(std::make_shared<const std::string>(std::move(section))),
        policies_(std::move(made)...) {}

  /// Shares all with `base`, except the policies that `args` are for.
  template <std::size_t... Index, class... Args>
  chain(const chain& base, std::index_sequence<Index...>, const Args&... args)
      : keys_(base.keys_),
        group_(base.group_),
        section_(base.section_),
        policies_(share_or_make<Policies>(hana::at_c<Index>(base.policies_), args...)...) {}

  const keyspace<Store>& keys() const noexcept { return keys_; }
  run_group group() const noexcept { return {keys_.runs(), group_.get()}; }

  std::string_view section() const noexcept { return section_ ? *section_ : std::string_view(); }

  /// Calls `visit` with each `policy_holder`, from the outermost.
  template <class Visit>
  void for_each(Visit visit) const {
    hana::unpack(policies_, [&](const auto&... holders) { (visit(*holders), ...); });
  }

  template <std::size_t Index>
  auto& at() const noexcept {
    return hana::at_c<Index>(policies_)->policy;
  }

  /// The `next.shortcut` of policy `Index - 1`.
  template <class T, std::size_t Index = 0>
  struct next_shortcut {
    using value_type = T;

    std::optional<result<T>> shortcut(std::string_view key) const {
      if constexpr (Index < sizeof...(Policies)) {
        auto& policy = self.template at<Index>();
        const next_shortcut<T, Index + 1> next{self, clock};
        if constexpr (requires { policy.shortcut(key, next); }) return policy.shortcut(key, next);
      }
      return std::nullopt;
    }

    const environment& env() const noexcept { return clock; }

    chain& self;
    const environment& clock;
  };

 private:
  template <class Policy, class... Args>
  policy_ptr<Policy> make(const Args&... args) const {
    return make_policy<Policy>(keys_.store(), keys_.env(), args...);
  }

  template <class Policy, class... Args>
  policy_ptr<Policy> share_or_make(const policy_ptr<Policy>& old, const Args&... args) const {
    if constexpr (is_given_whole<Policy, Args...> || (is_options_of<Args, Policy> || ...)) {
      return make<Policy>(args...);
    } else {
      return old;
    }
  }

  keyspace<Store> keys_;
  std::shared_ptr<const void> group_;
  std::shared_ptr<const std::string> section_;
  hana::basic_tuple<policy_ptr<Policies>...> policies_;
};

}  // namespace holdfast::detail

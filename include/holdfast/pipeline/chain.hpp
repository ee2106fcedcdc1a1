// A pipeline's policies, built from its constructor's arguments and composed.
#pragma once

#include <holdfast/pipeline/awaitable_operation.hpp>
#include <holdfast/pipeline/followed_attempt.hpp>
#include <holdfast/pipeline/holder.hpp>
#include <holdfast/pipeline/keyspace.hpp>

#include <boost/hana/basic_tuple.hpp>

namespace holdfast::detail {

/// Every policy's `next`. It names no chain, so a policy is compiled once for each `T`.
template <class T, bool has_runs>
struct next_step {
  using value_type = T;
  static constexpr bool has_run_table = has_runs;

  task<result<T>> operator()(context& ctx) const noexcept { return driver::later(*entry, ctx); }

  const step_maker<result<T>>* entry;
};

template <class Store, class... Policies>
class chain : pinned {
 public:
  static constexpr bool has_key = (needs_key<Policies> || ...);
  static constexpr bool has_deadline = (sets_deadline<Policies> || ...);
  static constexpr bool shares_values = ((shares_runs<Policies> || has_store<Policies>) || ...);
  using store_type = Store;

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

  template <class T, class Indices = std::make_index_sequence<sizeof...(Policies) + 1>>
  class route;

  /// One call's way through the policies. It holds every `next`, so that a policy's coroutine
  /// may take its own by reference as safely as by value.
  template <class T, std::size_t... Index>
  class route<T, std::index_sequence<Index...>> : pinned {
   public:
    route(chain& policies, operation_ref<T> op) noexcept
        : chain_(policies), op_(op), stages_(stage<Index>(*this)...) {
      ((hana::at_c<Index>(stages_).onward.entry = &hana::at_c<Index>(stages_)), ...);
    }

    task<result<T>> start(context& ctx) const { return hana::at_c<0>(stages_).onward(ctx); }

   private:
    template <std::size_t At>
    struct stage : step_maker<result<T>> {
      explicit stage(const route& of) noexcept : step_maker<result<T>>{&begin}, path(&of) {}

      static task<result<T>> begin(const step_maker<result<T>>& self, context& ctx) {
        return static_cast<const stage&>(self).path->template enter<At>(ctx);
      }

      const route* path;
      next_step<T, shares_values> onward{};
    };

    template <std::size_t At>
    task<result<T>> enter(context& ctx) const {
      try {
        if constexpr (At == sizeof...(Policies) && (follows_attempts<Policies> || ...)) {
          return attempt_for(inner::around(ctx).observers, ctx, op_);
        } else if constexpr (At == sizeof...(Policies)) {
          return op_(ctx);
        } else {
          return chain_.template at<At>()(ctx, hana::at_c<At + 1>(stages_).onward);
        }
      } catch (...) {  // From a policy that is no coroutine.
        return throwing<result<T>>(std::current_exception());
      }
    }

    chain& chain_;
    operation_ref<T> op_;
    hana::basic_tuple<stage<Index>...> stages_;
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

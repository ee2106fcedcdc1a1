// The part of the store contract that is about what a cache keeps in a store.
#pragma once

#include <holdfast/core/cached_values.hpp>
#include <holdfast/pipeline/keyspace.hpp>
#include <holdfast/testing/contract.hpp>

namespace holdfast::detail {

template <any_store Store>
class cache_laws {
 public:
  cache_laws(Store& store, const environment& env)
      : keys_({std::shared_ptr<void>(), &store}, env, true),
        values_({.ttl = std::chrono::hours(1), .stale_if_error = brief}, keys_.store()) {}

  /// The store must be empty, and is left so.
  void check_all(const std::function<void(time_span)>& pass_time) const {
    {
      const law check{"a value has a TTL of its own, and zero drops it"};
      put("brief", {.ttl = brief});
      put("dropped", {});
      put("dropped", {.ttl = time_span()});
      check(!has("dropped"));
      if constexpr (keeps_tags) {
        put("lasting", {.tags = {"mixed"}});
        put("brief", {.ttl = brief, .tags = {"mixed"}});
      }
      check(has("brief"));
      pass_time(brief * 2 + std::chrono::milliseconds(1));
      check(!has("brief"));
      if constexpr (keeps_tags) check(has("lasting"));
    }
    if constexpr (keeps_tags) check_tags();
    sync_wait(keys_.clearing()).value();
  }

 private:
  static constexpr bool keeps_tags = sync_store<Store> || tagging_store<Store>;
  static constexpr std::chrono::milliseconds brief{200};

  void check_tags() const {
    const std::string odd("a \r\n\0{%s}*\xff", 11);
    {
      const law check{"an invalidated tag takes its values, and no others"};
      put("both", {.tags = {odd, "b"}});
      put("one", {.tags = {"b"}});
      put(odd, {});
      check(has("both"));
      sync_wait(keys_.tag_invalidation(odd)).value();
      check(!has("both") && has("one") && has(odd));
      put("later", {.tags = {odd}});
      check(has("later") && !has("both"));
    }
    {
      const law check{"a tag fences the loads that began before it was invalidated"};
      in_call<void>("fenced", [this](context& ctx) { return load_across(ctx, "named last"); });
      check(!has("fenced"));
      in_call<void>("spared", [this](context& ctx) { return load_across(ctx, "another"); });
      check(has("spared"));
    }
  }

  task<void> load_across(context& ctx, std::string invalidated) const {
    load_turn<Store> turn(values_.store(), ctx);
    co_await turn.try_take();
    const load_start start = values_.start_load(ctx);
    task<result<void>> invalidation = keys_.tag_invalidation(invalidated);
    const result<void> done = co_await std::move(invalidation);
    done.value();
    const value_terms terms{.tags = {"named last"}};
    const std::string value(ctx.key());
    co_await values_.write(ctx, turn, value, terms, start);
  }

  template <class T, std::invocable<context&> Work>
  T in_call(std::string_view key, Work work) const {
    const auto in_context = [&](const keyspace<Store>&, context& ctx) { return work(ctx); };
    return sync_wait(keys_.template change<T>(key, in_context)).value();
  }

  /// Each value is its own key, so that a foreign one shows.
  void put(const std::string& key, const value_terms& terms) const {
    in_call<void>(key, [&](context& ctx) { return values_.put(ctx, key, terms); });
  }

  bool has(const std::string& key) const {
    const auto find = [this](context& ctx) { return values_.template find<std::string>(ctx); };
    const auto found = in_call<found_entry<std::string>>(key, find);
    return found && found->value == key;
  }

  const keyspace<Store> keys_;
  const cached_values<Store> values_;
};

}  // namespace holdfast::detail

// A store together with its runs in flight: what `invalidate`, `clear` and `put` act on.
#pragma once

#include <holdfast/base/mistakes.hpp>
#include <holdfast/base/require.hpp>
#include <holdfast/shared_store.hpp>

namespace holdfast::detail {

/// The store of a pipeline that has no cache.
struct no_store {};

class store_state;

class keyspace {
 public:
  using change = std::function<task<bool>(context&)>;

  template <class Store>
  static keyspace on(std::shared_ptr<Store> store, const environment& env, bool has_runs) {
    if constexpr (!std::same_as<Store, no_store>) {
      require_set("the store", store);
      if constexpr (requires { store->use_environment(env); }) {
        if (env.simulation() != nullptr) store->use_environment(env);
      }
    }
    return {std::move(store), env, has_runs};
  }

  keyspace(const keyspace& other) noexcept;
  keyspace& operator=(const keyspace& other) noexcept;
  ~keyspace();

  const environment& env() const noexcept { return env_; }
  run_table* runs() const noexcept { return runs_; }

  template <class Store>
  std::shared_ptr<Store> store() const noexcept {
    return std::static_pointer_cast<Store>(store_);
  }

  template <class Store>
  task<result<bool>> invalidation(std::string_view key) const {
    require_key(key);
    return fenced(key, [store = store_.get()](context& ctx) {
      return erase(static_cast<Store*>(store), ctx.key());
    });
  }

  template <class Store>
  task<result<void>> clearing() const {
    return without_value(fenced(
        {}, [store = store_.get()](context&) { return erase_all(static_cast<Store*>(store)); }));
  }

  template <class Store>
  task<result<void>> tag_invalidation(std::string_view name) const {
    using found =
        first_mistake<mistake::when<std::same_as<Store, no_store>, mistake::missing_cache<Store>>,
                      mistake::when<async_store<Store> && !tagging_store<Store>,
                                    mistake::store_without_tags<Store>>>;
    static_cast<void>(mistake::report<found>);
    require_tag(name);
    if constexpr (!tagging_store<Store>) return break_tag(name, {});
    return break_tag(name, [store = store_.get(), key = key_of_tag(name)](context&) {
      return erase(static_cast<Store*>(store), key);
    });
  }

  /// Awaits `work` as a call for `key`, or for every key if it is empty, so that no run which began
  /// before it has any effect after it.
  task<result<bool>> fenced(std::string_view key, change work) const;

  static task<result<void>> without_value(task<result<bool>> work);

  /// A sync store's failure is thrown.
  template <class Store, class T>
  static auto wait(task<result<T>> work) {
    if constexpr (async_store<Store>) {
      return sync_wait(std::move(work));
    } else {
      return sync_wait(std::move(work)).value();
    }
  }

 private:
  keyspace(std::shared_ptr<void> store, environment env, bool has_runs);

  /// `in_store` is empty where tags are known only to this process.
  task<result<void>> break_tag(std::string_view name, change in_store) const;

  template <class Store>
  static task<bool> erase([[maybe_unused]] Store* store, [[maybe_unused]] std::string_view key) {
    if constexpr (any_store<Store>) co_return co_await erase_value(*store, key);
    co_return false;
  }

  template <class Store>
  static task<bool> erase_all([[maybe_unused]] Store* store) {
    if constexpr (async_store<Store>) co_await store->clear();
    if constexpr (sync_store<Store>) store->clear();
    co_return true;
  }

  environment env_;
  std::shared_ptr<void> store_;
  std::shared_ptr<store_state> state_;
  run_table* runs_;
};

}  // namespace holdfast::detail

// A store together with its runs in flight: what `invalidate` and `clear` act on.
#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/kit/run_table.hpp>
#include <holdfast/kit/store.hpp>
#include <holdfast/runtime/hosts.hpp>

namespace holdfast::detail {

/// The store of a pipeline that has no cache.
struct no_store {};

/// One table for each store, so that an invalidation reaches every pipeline that writes to it.
HOLDFAST_DECL std::shared_ptr<run_table> runs_of_store(const void* store);

template <class Store>
class keyspace {
 public:
  keyspace(std::shared_ptr<Store> store, environment env, bool has_runs)
      : env_(std::move(env)),
        store_(std::move(store)),
        runs_(has_runs ? runs_of_store(store_.get()) : nullptr) {
    if constexpr (!std::same_as<Store, no_store>) {
      require_set("the store", store_);
      if constexpr (requires { store_->use_environment(env_); }) {
        if (env_.simulation() != nullptr) store_->use_environment(env_);
      }
    }
  }

  const environment& env() const noexcept { return env_; }
  const std::shared_ptr<Store>& store() const noexcept { return store_; }
  run_table* runs() const noexcept { return runs_.get(); }

  auto invalidate(std::string_view key) const { return wait(invalidation(key)); }
  auto clear() const { return wait(removal<void>({})); }

  template <class Token>
  auto async_invalidate(std::string_view key, Token&& token) const {
    return initiate<as_result>(invalidation(key), {}, std::forward<Token>(token));
  }

  template <class Token>
  auto async_clear(Token&& token) const {
    return initiate<as_result>(removal<void>({}), {}, std::forward<Token>(token));
  }

  task<result<bool>> invalidation(std::string_view key) const {
    require_key(key);
    return removal<bool>(std::string(key));
  }

 private:
  template <class T>
  static auto wait(task<result<T>> work) {
    if constexpr (async_store<Store>) {
      return sync_wait(std::move(work));
    } else {
      return sync_wait(std::move(work)).value();
    }
  }

  template <class T>
  task<result<T>> removal(std::string key) const {
    return as_step(with_environment(env_, remove<T>(*this, std::move(key))));
  }

  // Detaches before, so that no run stores an old value after the erase; and again after, so that
  // nobody joins a leader that found the old value in between.
  template <class T>
  static task<result<T>> remove(keyspace self, std::string key) {
    if (self.runs_) co_await self.runs_->detach_all(key);
    stored_t<T> removed{};
    if constexpr (async_store<Store> && std::is_void_v<T>) {
      co_await self.store_->clear();
    } else if constexpr (async_store<Store>) {
      removed = co_await self.store_->erase(key);
    } else if constexpr (sync_store<Store> && std::is_void_v<T>) {
      self.store_->clear();
    } else if constexpr (sync_store<Store>) {
      removed = self.store_->erase(key);
    }
    if (self.runs_) co_await self.runs_->detach_all(key);
    co_return removed;
  }

  environment env_;
  std::shared_ptr<Store> store_;
  std::shared_ptr<run_table> runs_;
};

}  // namespace holdfast::detail

#ifndef HOLDFAST_COMPILED
#include <holdfast/pipeline/keyspace.ipp>
#endif

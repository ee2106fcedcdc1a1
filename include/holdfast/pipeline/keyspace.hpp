// A store together with its runs in flight: what `invalidate`, `clear` and `put` act on.
#pragma once

#include <holdfast/base/mistakes.hpp>
#include <holdfast/base/require.hpp>
#include <holdfast/core/generation.hpp>
#include <holdfast/core/outcome.hpp>
#include <holdfast/core/store_state.hpp>
#include <holdfast/runtime/hosts.hpp>
#include <holdfast/shared_store.hpp>

namespace holdfast::detail {

/// The store of a pipeline that has no cache.
struct no_store {};

template <class Store>
class keyspace {
 public:
  keyspace(std::shared_ptr<Store> store, environment env, bool has_runs)
      : env_(std::move(env)),
        store_(std::move(store)),
        state_(has_runs ? store_state::of_store(store_.get()) : nullptr) {
    if constexpr (!std::same_as<Store, no_store>) {
      require_set("the store", store_);
      if constexpr (requires { store_->use_environment(env_); }) {
        if (env_.simulation() != nullptr) store_->use_environment(env_);
      }
    }
  }

  const environment& env() const noexcept { return env_; }
  const std::shared_ptr<Store>& store() const noexcept { return store_; }
  run_table* runs() const noexcept { return state_.get(); }

  auto invalidate(std::string_view key) const { return wait(invalidation(key)); }
  auto invalidate_tag(std::string_view name) const { return wait(tag_invalidation(name)); }
  auto clear() const { return wait(clearing()); }

  template <class Token>
  auto async_invalidate(std::string_view key, Token&& token) const {
    return initiate<as_result>(invalidation(key), {}, std::forward<Token>(token));
  }

  task<result<bool>> invalidation(std::string_view key) const {
    require_key(key);
    return change<bool>(key, &keyspace::erase);
  }

  task<result<void>> clearing() const { return change<void>({}, &keyspace::erase_all); }

  task<result<void>> tag_invalidation(std::string_view name) const {
    using found =
        first_mistake<mistake::when<std::same_as<Store, no_store>, mistake::missing_cache<Store>>,
                      mistake::when<async_store<Store> && !tagging_store<Store>,
                                    mistake::store_without_tags<Store>>>;
    static_cast<void>(mistake::report<found>);
    require_tag(name);
    return as_step(with_environment(env_, break_tag(*this, std::string(name))));
  }

  /// Awaits `work(*this, ctx)` as a call for `key`, or for every key if it is empty, so that no run
  /// which began before it has any effect after it.
  template <class T, std::invocable<const keyspace&, context&> Work>
  task<result<T>> change(std::string_view key, Work work) const {
    return as_step(with_environment(env_, fenced<T>(*this, std::string(key), std::move(work))));
  }

  /// A sync store's failure is thrown.
  template <class T>
  static auto wait(task<result<T>> work) {
    if constexpr (async_store<Store>) {
      return sync_wait(std::move(work));
    } else {
      return sync_wait(std::move(work)).value();
    }
  }

 private:
  // Detaches before, so that no run stores an old value after the change; and again after, so that
  // nobody joins a leader that found the old value in between.
  template <class T, class Work>
  static task<result<T>> fenced(keyspace self, std::string key, Work work) {
    context& outer = co_await current_context();
    const generation::member counted;
    call_state state{.key = key, .runs = {self.runs()}, .generation = counted.number()};
    context ctx = inner::for_call(outer, self.env_, state);
    if (self.state_) co_await self.state_->detach_all(key);
    if (self.state_) self.state_->setbacks.forget(key);
    const auto start = [&] { return std::invoke(work, self, ctx); };
    task<result<T>> changing = run_in(ctx, awaited_outcome_of(start));
    result<T> outcome = co_await std::move(changing);
    if (self.state_ && outcome) co_await self.state_->detach_all(key);
    co_return outcome;
  }

  // It tells the book twice, for the same reasons.
  static task<result<void>> break_tag(keyspace self, std::string name) {
    self.state_->tags.invalidate(name);
    if constexpr (tagging_store<Store>) {
      const std::string key = key_of_tag(name);
      co_await self.store_->erase(key);
      self.state_->tags.invalidate(name);
    }
    co_return result<void>::success();
  }

  task<bool> erase([[maybe_unused]] context& ctx) const {
    if constexpr (any_store<Store>) co_return co_await erase_value(*store_, ctx.key());
    co_return false;
  }

  task<void> erase_all(context&) const {
    if constexpr (async_store<Store>) co_await store_->clear();
    if constexpr (sync_store<Store>) store_->clear();
    co_return;
  }

  environment env_;
  std::shared_ptr<Store> store_;
  std::shared_ptr<store_state> state_;
};

}  // namespace holdfast::detail

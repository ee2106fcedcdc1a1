#pragma once

#include <holdfast/core/generation.hpp>
#include <holdfast/core/outcome.hpp>
#include <holdfast/core/store_state.hpp>
#include <holdfast/pipeline/keyspace.hpp>

namespace holdfast::detail {

keyspace::keyspace(std::shared_ptr<void> store, environment env, bool has_runs)
    : env_(std::move(env)),
      store_(std::move(store)),
      state_(has_runs ? store_state::of(store_.get()) : nullptr),
      runs_(state_ ? &state_->runs : nullptr) {}

keyspace::keyspace(const keyspace& other) noexcept = default;
keyspace& keyspace::operator=(const keyspace& other) noexcept = default;
keyspace::~keyspace() = default;

// It detaches before, so that no run stores an old value after the change; and again after, so that
// nobody joins a leader that found the old value in between.
task<result<bool>> keyspace::fenced(std::string_view key, change work) const {
  const auto run = [](keyspace self, std::string changed, change to_do) -> task<result<bool>> {
    context& outer = co_await current_context();
    const generation::member counted;
    call_state state{.key = changed, .runs = {self.runs_}, .generation = counted.number()};
    context ctx = inner::for_call(outer, self.env_, state);
    if (self.state_) co_await self.runs_->detach_all(changed);
    if (self.state_) self.state_->forget(changed);
    task<bool> changing = run_in(ctx, to_do(ctx));
    const bool was_there = co_await std::move(changing);
    if (self.state_) co_await self.runs_->detach_all(changed);
    co_return was_there;
  };
  return as_step(with_environment(env_, run(*this, std::string(key), std::move(work))));
}

// It forgets the tag twice, for the same reasons.
task<result<void>> keyspace::break_tag(std::string_view name, change in_store) const {
  const auto run = [](keyspace self, std::string tag, change to_do) -> task<result<void>> {
    context& ctx = co_await current_context();
    self.state_->forget_tag(tag);
    if (to_do) {
      co_await to_do(ctx);
      self.state_->forget_tag(tag);
    }
    co_return result<void>::success();
  };
  return as_step(with_environment(env_, run(*this, std::string(name), std::move(in_store))));
}

task<result<void>> keyspace::without_value(task<result<bool>> work) {
  const result<bool> outcome = co_await std::move(work);
  co_return outcome ? result<void>::success() : outcome.error();
}

}  // namespace holdfast::detail

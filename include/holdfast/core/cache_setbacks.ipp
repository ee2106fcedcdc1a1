#pragma once

#include <holdfast/core/cache_setbacks.hpp>

namespace holdfast {

void cache_setbacks::keep(const context& ctx, kept_failure failed, time_span ttl) {
  add(ctx.env(), {std::string(ctx.key()), later(ctx.now(), ttl),
                  std::make_shared<const kept_failure>(std::move(failed)), time_point::min()});
}

std::shared_ptr<const cache_setbacks::kept_failure> cache_setbacks::failure_of(
    const context& ctx) const {
  const std::lock_guard lock(mutex_);
  const setback* const found = find(ctx);
  return found != nullptr ? found->failed : nullptr;
}

void cache_setbacks::pause(const context& ctx, time_point expires, time_span span) {
  add(ctx.env(), {std::string(ctx.key()), later(ctx.now(), span), nullptr, expires});
}

bool cache_setbacks::is_paused(const context& ctx, time_point expires) const {
  const std::lock_guard lock(mutex_);
  const setback* const found = find(ctx);
  return found != nullptr && found->expires == expires;
}

std::shared_ptr<void> cache_setbacks::claim_refresh(const context& ctx) {
  std::string key(ctx.key());
  {
    const std::lock_guard lock(mutex_);
    if (!refreshing_.insert(key).second) return nullptr;
  }
  return {this, [key = std::move(key)](cache_setbacks* self) {
            const std::lock_guard lock(self->mutex_);
            self->refreshing_.erase(key);
          }};
}

// A failure may hold an object of the user's, so none is destroyed under the lock.
void cache_setbacks::forget(std::string_view key) {
  if (!is_in_use_) return;
  setback_list dropped;
  const std::lock_guard lock(mutex_);
  if (!key.empty()) return move_out(key, dropped);
  by_key_.clear();
  dropped.swap(oldest_first_);
}

void cache_setbacks::add(const environment& env, setback noted) {
  setback_list dropped;
  const auto added = dropped.insert(dropped.end(), std::move(noted));
  const std::lock_guard lock(mutex_);
  is_in_use_ = true;
  move_out(added->key, dropped);
  while (!by_key_.empty() &&
         (by_key_.size() >= max_keys || env.passed(oldest_first_.front().until))) {
    move_out(oldest_first_.front().key, dropped);
  }
  by_key_.emplace(added->key, added);
  oldest_first_.splice(oldest_first_.end(), dropped, added);
}

const cache_setbacks::setback* cache_setbacks::find(const context& ctx) const noexcept {
  const auto found = by_key_.find(ctx.key());
  const bool holds = found != by_key_.end() && !ctx.env().passed(found->second->until);
  return holds ? &*found->second : nullptr;
}

void cache_setbacks::move_out(std::string_view key, setback_list& to) noexcept {
  if (const auto listed = by_key_.extract(key)) to.splice(to.end(), oldest_first_, listed.mapped());
}

}  // namespace holdfast

// A store on the other side of a bad network.
#pragma once

#include <holdfast/lru_store.hpp>
#include <holdfast/shared_store.hpp>

#include <map>

#include "world.hpp"

inline constexpr int slowest_trip = 3;

/// An async store that is slow, and fails before or after it has acted.
class FlakyStore {
 public:
  explicit FlakyStore(world& sim) : sim_(sim), held_({}, sim.env()) {}

  task<std::optional<std::string>> get(std::string_view key) {
    co_await trip();
    std::optional<std::string> found = held_.get<std::string>(key);
    co_await trip();
    if (found && sim_.one_in(20)) found = "garbage";
    co_return found;
  }

  task<void> set(std::string_view key, std::string bytes, time_span ttl) {
    co_await trip();
    held_.set(key, std::move(bytes), ttl);
    co_await trip();
  }

  task<bool> erase(std::string_view key) {
    co_await trip();
    if (key.starts_with(tag_key_prefix)) {
      invalidated_at_[std::string(key)] = ++invalidations_;
      co_await trip();
    }
    const bool was_there = held_.erase(key);
    co_await trip();
    co_return was_there;
  }

  task<bool> contains(std::string_view key) { co_return held_.contains(key); }
  task<void> clear() { co_return held_.clear(); }
  task<std::size_t> size() { co_return held_.size(); }

  tag_count tag_position() const { return {1, invalidations_}; }

  task<bool> seal(std::span<tag_seal> seals, const tag_count* since, time_span) {
    co_await trip();
    for (tag_seal& each : seals) {
      const std::string key = key_of_tag(each.name);
      if (!held_.contains(key)) held_.set(key, to_stored_bytes(tag_token{++tokens_}));
      each.token = from_stored_bytes<tag_token>(*held_.get<std::string>(key))->number;
    }
    co_await trip();
    co_return since == nullptr || std::ranges::none_of(seals, [&](const tag_seal& each) {
      return invalidated_at_[key_of_tag(each.name)] > since->count;
    });
  }

 private:
  task<void> trip() {
    co_await sleep_for(sim_.up_to(slowest_trip));
    if (sim_.one_in(25)) throw std::runtime_error("the store is down");
  }

  world& sim_;
  LruStore held_;
  std::map<std::string, std::uint64_t> invalidated_at_;
  std::uint64_t invalidations_ = 0;
  std::uint64_t tokens_ = 0;
};

// Hears of changes on every primary, and proves to a listener that it has missed none.
//
// A subscriber that answers shows only that its server is there. So each proof first has the link
// for commands show that the server is a primary, and a subscriber lasts no longer than that link's
// connection, whose successor may have reached another server.
#pragma once

#include <holdfast/redis/nodes.hpp>
#include <holdfast/shared_store.hpp>

#include <algorithm>

namespace holdfast::redis_detail {

/// For the Redis thread alone, but for `tell` and `mute`.
class redis_watch final : redis_link::owner, boost::noncopyable {
 public:
  redis_watch(redis_setup_ptr setup, change_listener& listener, time_span patience)
      : setup_(std::move(setup)), patience_(patience), listener_(&listener) {}

  time_span interval() const noexcept { return patience_ / 4; }

  template <std::invocable<change_listener&> News>
  void tell(News news) {
    const std::lock_guard lock(mutex_);
    if (listener_ != nullptr) std::invoke(news, *listener_);
  }

  /// Waits for a call to the listener on another thread.
  void mute() {
    const std::lock_guard lock(mutex_);
    listener_ = nullptr;
  }

  /// Follows the layout and the links of `nodes`, and starts a proof for each shard.
  void review(const redis_nodes& nodes) {
    std::vector<std::shared_ptr<shard>> next;
    for (redis_link* const primary : nodes.primaries()) {
      const auto known = std::ranges::find(shards_, primary, &shard::primary);
      next.push_back(known != shards_.end() ? *known : std::make_shared<shard>(primary));
    }
    const bool has_moved = layout_ && !layout_->routes_like(*nodes.layout());
    // The keys of a shard that was out of hearing may now be those of one that is not.
    const bool has_gap = has_moved && !std::ranges::all_of(shards_, &shard::is_linked);
    for (const auto& old : std::exchange(shards_, next)) {
      if (std::ranges::count(shards_, old) == 0) old->unlink();
    }
    layout_ = nodes.layout();
    if (has_gap) tell(&change_listener::on_unknown_changes);
    for (const auto& each : shards_) {
      subscribe_if_due(*each);
      prove(each);
    }
    publish();
  }

  void close() {
    for (const auto& each : std::exchange(shards_, {})) each->unlink();
    publish();
  }

 private:
  struct shard {
    explicit shard(redis_link* commands) noexcept : primary(commands) {}

    void unlink() {
      is_linked = false;
      subscriber.reset();
    }

    redis_link* primary;  // Valid while it has a subscriber.
    std::uint64_t subscribed_on = 0;
    redis_link::pointer subscriber;
    bool is_proving = false;
    bool is_linked = false;  // Nothing was missed between the last emptying and `as_of`.
    time_point as_of = time_point::min();
  };

  void subscribe_if_due(shard& to) {
    if (!to.primary->is_up() || to.subscribed_on == to.primary->connections()) return;
    to.unlink();
    to.subscribed_on = to.primary->connections();
    to.subscriber = to.primary->open_subscriber(patience_, *this);
  }

  static bool can_prove(const shard& of) noexcept {
    return of.subscriber && of.subscriber->is_up() && of.primary->is_up() &&
           of.subscribed_on == of.primary->connections();
  }

  // A node that is cut off from its Cluster goes on calling itself a primary.
  void prove(const std::shared_ptr<shard>& of) {
    if (!can_prove(*of) || std::exchange(of->is_proving, true)) return;
    const time_point asked_at = steady::now();
    const auto is_sound = std::make_shared<bool>(true);
    if (of->primary->is_cluster()) {
      of->primary->ask({"CLUSTER", "INFO"}, [is_sound](const redis_answer& info) {
        *is_sound = shows_sound_cluster(info.reply);
      });
    }
    of->primary->probe([this, of, asked_at, is_sound](const redis_answer& role) {
      of->is_proving = *is_sound && redis_greeting::shows_primary(role.reply) && can_prove(*of);
      if (!of->is_proving) return;
      of->subscriber->probe([this, of, asked_at](const redis_answer& echo) {
        of->is_proving = false;
        if (echo.error) return;
        of->is_linked = true;
        of->as_of = asked_at;
        publish();
      });
    });
  }

  void on_change(redis_link& subscriber) override {
    for (const auto& each : shards_) {
      if (each->subscriber.get() != &subscriber) continue;
      each->is_linked = false;
      publish();
      if (subscriber.is_up()) tell(&change_listener::on_unknown_changes);
      prove(each);
    }
  }

  void on_message(std::string_view message) override {
    tell([&](change_listener& to) { to.on_message(message); });
  }

  void publish() {
    time_point as_of = shards_.empty() ? time_point::min() : time_point::max();
    std::vector<shard_news> news;
    for (const auto& each : shards_) {
      as_of = std::min(as_of, each->is_linked ? each->as_of : time_point::min());
      news.push_back({each->as_of, each->is_linked});
    }
    tell([&](change_listener& to) {
      to.on_current_as_of(as_of);
      if (news.size() < 2) return to.on_shards(nullptr);
      to.on_shards([news, layout = layout_, setup = setup_](std::string_view key) {
        return news[layout->shard_of(setup->names.slot(key))];
      });
    });
  }

  const redis_setup_ptr setup_;
  const time_span patience_;
  redis_layout_ptr layout_;
  std::vector<std::shared_ptr<shard>> shards_;  // As in the layout.

  std::recursive_mutex mutex_;  // The listener may drop the watch.
  change_listener* listener_;
};

}  // namespace holdfast::redis_detail

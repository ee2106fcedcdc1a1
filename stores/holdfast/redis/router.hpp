// Takes each of a store's commands to the server that holds its key, wherever that is by now.
// For the Redis thread alone, but for what says otherwise.
#pragma once

#include <holdfast/redis/restart_check.hpp>
#include <holdfast/redis/seed_discovery.hpp>
#include <holdfast/redis/sentinel_discovery.hpp>
#include <holdfast/redis/watch.hpp>

#include <algorithm>

namespace holdfast::redis_detail {

class redis_router final : public std::enable_shared_from_this<redis_router>,
                           redis_link::owner,
                           redis_discovery::client,
                           boost::noncopyable {
 public:
  explicit redis_router(redis_setup_ptr setup) : setup_(std::move(setup)) {}

  // For any thread.

  redis_backlog& backlog() noexcept { return backlog_; }

  void submit(redis_request_ptr request) {
    std::unique_lock lock(mutex_);
    inbox_.push_back(std::move(request));
    if (inbox_.size() > 1) return;
    lock.unlock();
    post_job(setup_->loop(), [self = shared_from_this()] { self->empty_inbox(); });
  }

  /// Null until a command has been answered.
  redis_layout_ptr layout() const {
    const std::lock_guard lock(mutex_);
    return shared_layout_;
  }

  std::vector<std::shared_ptr<redis_watch>> watches() const {
    const std::lock_guard lock(mutex_);
    return watches_;
  }

  // For the Redis thread.

  void open() {
    until_closed_ = shared_from_this();
    client& self = *this;
    if (setup_->address.has_sentinels) {
      discovery_ = std::make_unique<sentinel_discovery>(setup_, nodes_, self);
    } else {
      discovery_ = std::make_unique<seed_discovery>(*setup_, nodes_, self);
    }
    beat();
  }

  void close() {
    empty_inbox();
    is_closed_ = true;
    for (const auto& each : watches()) remove(each);
    beats_.stop();
    unrouted_alarm_.stop();
    unrouted_.shut("a store that is closed");
    restarts_.close();
    nodes_.close();
    discovery_.reset();
    backlog_.close();
    until_closed_.reset();
  }

  void add(const std::shared_ptr<redis_watch>& watch) {
    if (is_closed_) return;
    {
      const std::lock_guard lock(mutex_);
      watches_.push_back(watch);
    }
    watch->review(nodes_);
    beat_soon();
  }

  void remove(const std::shared_ptr<redis_watch>& watch) {
    watch->close();
    const std::lock_guard lock(mutex_);
    std::erase(watches_, watch);
  }

  /// Whether a command for `slot` would be sent.
  bool reaches(std::size_t slot) const noexcept { return has_layout() && primary_of(slot).is_up(); }

 private:
  static constexpr int max_redirects = 16;
  static constexpr std::chrono::milliseconds troubled_beat{100};

  bool has_layout() const noexcept { return !nodes_.primaries().empty(); }

  redis_link& primary_of(std::size_t slot) const noexcept {
    return *nodes_.primaries()[nodes_.layout()->shard_of(slot)];
  }

  void empty_inbox() {
    {
      const std::lock_guard lock(mutex_);
      inbox_.swap(taken_);
    }
    const time_point now = steady::now();
    for (redis_request_ptr& request : taken_) {
      has_layout() ? route(std::move(request), now) : unrouted_.add(std::move(request), now);
    }
    taken_.clear();
    unrouted_alarm_.ring_by(later(unrouted_.oldest(), setup_->options.timeout));
    for (redis_link* const each : nodes_.primaries()) each->flush();
  }

  void route(redis_request_ptr request, time_point now) {
    redis_command& command = request->command;
    if (command.is_change && is_too_late_for(command)) {
      return request->finish(refusal(redis_error::kind::unavailable, "a failover is under way"));
    }
    if (command.to) return send(nodes_.at(*command.to), std::move(request));
    if (!nodes_.layout()->is_cluster()) return primary_of(0).add(std::move(request), now);
    for (std::string& name : std::span(command.words).subspan(command.key_at, command.names)) {
      setup_->names.spell_for_cluster(name);
    }
    const auto live = std::ranges::find_if(nodes_.primaries(), &redis_link::is_up);
    redis_link& link = command.key_at == 0 && live != nodes_.primaries().end()
                           ? **live
                           : primary_of(slot_of_name(command.words[command.key_at]));
    link.add(std::move(request), now);
  }

  bool is_too_late_for(const redis_command& change) const noexcept {
    const bool is_for_another =
        change.to && !nodes_.layout()->is_cluster() && *change.to != primary_of(0).place();
    return discovery_->sees_failover() || is_for_another;
  }

  static void send(redis_link& link, redis_request_ptr request) {
    link.add(std::move(request), steady::now());
    link.flush();
  }

  bool redirects(redis_link& from, const redis_request_ptr& request,
                 const redis_reply& reply) override {
    redis_command& command = request->command;
    if (!reply.is_error()) {
      if (command.outdated_key && reply.number >= 0)
        nodes_.note_erasure(from, std::move(*command.outdated_key));
      if (command.names != 0 && restarts_.is_pending(from)) backlog_.outdate_reads();
    }
    const std::optional<redis_redirect> redirect = redis_redirect::in(reply, from.place());
    if (!redirect || !has_layout() || !nodes_.layout()->is_cluster()) return false;
    if (++request->redirects > max_redirects) return false;
    redis_link& to = nodes_.at(redirect->to);
    if (!redirect->is_for_good) {
      to.ask({"ASKING"});
    } else if (&primary_of(redirect->slot) != &to) {
      const auto moved = std::make_shared<redis_layout>(*nodes_.layout());
      moved->assign(redirect->slot, redirect->slot, redirect->to);
      on_layout(moved);
    }
    send(to, request);
    return true;
  }

  void on_change(redis_link& link) override {
    discovery_->on_node_change(link);
    if (link.is_up()) backlog_.hurry();
    if (link.is_up()) restarts_.review();
    if (link.is_up() || link.is_demoted()) nodes_.tidy();
    if (link.is_up()) review_watches();
    beat_soon();
  }

  void on_layout(redis_layout_ptr found) override {
    const bool is_news = nodes_.adopt(found);
    {
      const std::lock_guard lock(mutex_);
      shared_layout_ = std::move(found);
    }
    restarts_.review();
    if (!is_news) return;
    while (!unrouted_.empty()) route(unrouted_.take_oldest(), steady::now());
    for (redis_link* const each : nodes_.primaries()) each->flush();
    review_watches();
    nodes_.tidy();
    backlog_.hurry();
    beat_soon();
  }

  void on_no_layout(const std::string& why) override { unrouted_.shut(why); }

  void on_unrouted_alarm() {
    const time_point now = steady::now();
    unrouted_alarm_.ring_by(unrouted_.expire(now));
    if (later(unrouted_.oldest(), setup_->options.timeout) > now) return;
    unrouted_.shut(setup_->address.name() + ": still connecting");
  }

  void review_watches() {
    for (const auto& each : watches()) each->review(nodes_);
  }

  /// Never twice within `troubled_beat`, however much is changing.
  void beat_soon() { beats_.ring_by(last_beat_ + troubled_beat); }

  void beat() {
    last_beat_ = steady::now();
    discovery_->survey();
    restarts_.review();
    review_watches();
    nodes_.tidy();
    const bool is_calm =
        has_layout() && std::ranges::all_of(nodes_.primaries(), [this](const redis_link* each) {
          return each->is_up() && !restarts_.is_pending(*each);
        });
    time_span interval =
        std::min(discovery_->interval(), is_calm ? forever : time_span(troubled_beat));
    for (const auto& each : watches()) interval = std::min(interval, each->interval());
    beats_.ring_by(later(last_beat_, interval));
  }

  const redis_setup_ptr setup_;
  redis_backlog backlog_{setup_->names, setup_->options.max_backlog_bytes};
  redis_nodes nodes_{setup_, *this, backlog_};
  redis_restart_check restarts_{*setup_, nodes_, backlog_};
  std::unique_ptr<redis_discovery> discovery_;
  redis_queue unrouted_{setup_->options, setup_->options.timeout};  // Until there is a layout.
  redis_alarm unrouted_alarm_{setup_->loop(), [this] { on_unrouted_alarm(); }};
  redis_alarm beats_{setup_->loop(), [this] { beat(); }};
  time_point last_beat_;
  std::vector<redis_request_ptr> taken_;
  bool is_closed_ = false;
  std::shared_ptr<redis_router> until_closed_;  // So the child of a fork never closes a socket.

  mutable std::mutex mutex_;  // Guards the rest.
  std::vector<redis_request_ptr> inbox_;
  redis_layout_ptr shared_layout_;
  std::vector<std::shared_ptr<redis_watch>> watches_;
};

}  // namespace holdfast::redis_detail

// A store's links for commands: one to each primary of the layout, and others while they are used.
// For the Redis thread alone.
#pragma once

#include <holdfast/redis/backlog.hpp>
#include <holdfast/redis/layout.hpp>
#include <holdfast/redis/link.hpp>

#include <algorithm>

namespace holdfast::redis_detail {

class redis_nodes : boost::noncopyable {
 public:
  redis_nodes(redis_setup_ptr setup, redis_link::owner& owner, redis_backlog& backlog)
      : setup_(std::move(setup)), owner_(owner), backlog_(backlog) {}

  /// Null until one is known.
  const redis_layout_ptr& layout() const noexcept { return layout_; }

  /// By shard.
  const std::vector<redis_link*>& primaries() const noexcept { return primaries_; }

  std::vector<redis_link*> all() const {
    std::vector<redis_link*> links;
    links.reserve(nodes_.size());
    for (const auto& [place, each] : nodes_) links.push_back(each.link.get());
    return links;
  }

  redis_link& at(const redis_endpoint& place) {
    node& found = nodes_[place];
    found.last_used = steady::now();
    if (!found.link) {
      found.link = redis_link::open(setup_, place, redis_purpose::commands, owner_);
    }
    return *found.link;
  }

  /// Whether any command now goes elsewhere.
  bool adopt(redis_layout_ptr next) {
    const bool is_news = !layout_ || !layout_->routes_like(*next);
    layout_ = std::move(next);
    primaries_.clear();
    for (const redis_endpoint& place : layout_->primaries) {
      primaries_.push_back(&at(place));
      nodes_[place].was_primary = true;
    }
    return is_news;
  }

  /// A primary acknowledges an erasure before its replica has it, and even after that has taken
  /// its place. So the latest are kept, to be sent again to whoever comes next. An empty key
  /// stands for a `clear`.
  void note_erasure(const redis_link& by, std::string key) {
    node& of = nodes_.at(by.place());
    note_server(of);
    of.erased_bytes += key.size() + redis_backlog::overhead;
    of.erased.push_back({std::move(key), steady::now()});
    if (of.was_primary && std::ranges::count(primaries_, &by) == 0) return hand_over(of);
    while (of.erased_bytes > setup_->options.max_backlog_bytes) forget_oldest_erasure(of);
  }

  void tidy() {
    const time_point now = steady::now();
    for (auto each = nodes_.begin(); each != nodes_.end();) {
      node& of = each->second;
      const bool is_primary = std::ranges::count(primaries_, of.link.get()) != 0;
      if (of.was_primary && (!is_primary || of.link->is_demoted())) hand_over(of);
      if (of.link->is_up()) note_server(of);
      while (!of.erased.empty() && of.link->is_up() &&
             now - of.erased.front().at > replication_lag) {
        forget_oldest_erasure(of);
      }
      if (is_primary) of.last_used = now;
      const bool is_unused = now - of.last_used > idle_time && !of.link->is_awaited();
      each = is_unused ? nodes_.erase(each) : std::next(each);
    }
  }

  void close() {
    primaries_.clear();
    std::exchange(nodes_, {}).clear();
  }

 private:
  static constexpr std::chrono::seconds idle_time{3};
  static constexpr std::chrono::seconds replication_lag{3};

  struct erasure {
    std::string key;
    time_point at;
  };

  struct node {
    redis_link::pointer link;
    time_point last_used;
    bool was_primary = false;
    std::string server_id;  // Of the server that confirmed `erased`.
    std::deque<erasure> erased;
    std::size_t erased_bytes = 0;
  };

  void hand_over(node& of) {
    for (; !of.erased.empty(); forget_oldest_erasure(of)) {
      const std::string& key = of.erased.front().key;
      key.empty() ? backlog_.add_again(redis_backlog::slot_set().set()) : backlog_.add_again(key);
    }
  }

  // One address may lead to another server after a failover.
  void note_server(node& of) {
    if (of.server_id == of.link->server().id) return;
    of.server_id = of.link->server().id;
    hand_over(of);
  }

  static void forget_oldest_erasure(node& of) {
    of.erased_bytes -= of.erased.front().key.size() + redis_backlog::overhead;
    of.erased.pop_front();
  }

  const redis_setup_ptr setup_;
  redis_link::owner& owner_;
  redis_backlog& backlog_;
  redis_layout_ptr layout_;
  std::vector<redis_link*> primaries_;
  std::map<redis_endpoint, node> nodes_;
};

/// Finds out where the primaries are.
class redis_discovery : boost::noncopyable {
 public:
  class client {
   public:
    virtual void on_layout(redis_layout_ptr found) = 0;

    /// Every way of finding one has just failed.
    virtual void on_no_layout(const std::string& why) = 0;

   protected:
    ~client() = default;
  };

  virtual ~redis_discovery() = default;

  virtual void survey() = 0;

  /// How often it wants to, while all is well.
  virtual time_span interval() const noexcept = 0;

  /// Whether the primary is known to be about to lose its place.
  virtual bool sees_failover() const noexcept { return false; }

  /// One of the nodes' links has come up, or failed.
  virtual void on_node_change(redis_link&) {}
};

}  // namespace holdfast::redis_detail

// Notices a primary that has restarted from its disk, and so may hold values that were erased.
// For the Redis thread alone.
//
// Each shard has a marker: a key with the id of the server process whose data are known to be
// current. A marker with another id came from the disk, or by replication. In the first case the
// shard goes into the backlog to be cleared, and the marker is replaced only after that, so a store
// that connects meanwhile finds the same. Data with no marker are an older release's, and are used.
#pragma once

#include <holdfast/redis/nodes.hpp>

#include <algorithm>

namespace holdfast::redis_detail {

class redis_restart_check : boost::noncopyable {
 public:
  redis_restart_check(const redis_setup& setup, const redis_nodes& nodes,
                      redis_backlog& backlog) noexcept
      : setup_(setup), nodes_(nodes), backlog_(backlog) {}

  /// Reads the markers that are due. Call it before a new primary or connection gets any other
  /// command, so that the result is known by the time that command is answered.
  void review() {
    if (nodes_.primaries().empty()) return;
    const bool has_moved = !layout_ || !layout_->routes_like(*nodes_.layout());
    layout_ = nodes_.layout();
    if (has_moved) follow_layout();
    for (const auto& each : shards_) read_if_due(each);
  }

  /// Whether `link` leads to a primary whose marker has yet to be read.
  bool is_pending(const redis_link& link) const noexcept {
    return std::ranges::any_of(shards_, [&](const auto& each) {
      return each->link == &link && each->checked != link.connections();
    });
  }

  void close() noexcept { shards_.clear(); }

 private:
  // A marker is read this often so that it is not evicted, and comes back if it is removed.
  static constexpr std::chrono::milliseconds interval{900};

  struct shard {
    redis_link* link;
    std::uint64_t checked = 0;  // The connection on which the marker was last read.
    redis_backlog::slot_set slots{};
    unsigned marker_number = 0;
    bool is_reading = false;
    time_point due{};
  };

  void follow_layout() {
    std::vector<std::shared_ptr<shard>> next;
    for (redis_link* const primary : nodes_.primaries()) {
      const auto known = std::ranges::find(shards_, primary, &shard::link);
      next.push_back(
          std::make_shared<shard>(shard{primary, known != shards_.end() ? (*known)->checked : 0}));
    }
    for (std::size_t slot = 0; slot < redis_slots; ++slot)
      next[layout_->shard_of(slot)]->slots.set(slot);
    std::erase_if(next, [this](const auto& each) {
      return setup_.names.has_one_slot() ? !holds_its_marker(*each) : each->slots.none();
    });
    shards_ = std::move(next);
  }

  std::string marker_of(const shard& of) const {
    return setup_.names.marker(layout_->is_cluster(), of.marker_number);
  }

  bool holds_its_marker(const shard& of) const { return of.slots[slot_of_name(marker_of(of))]; }

  void read_if_due(const std::shared_ptr<shard>& of) {
    const bool is_checked = of->link->is_up() && of->checked == of->link->connections();
    if (of->is_reading || of->link->is_down()) return;
    if (is_checked && steady::now() < of->due) return;
    while (!holds_its_marker(*of)) ++of->marker_number;
    of->is_reading = true;
    of->link->ask({"GET", marker_of(*of)}, [this, weak = std::weak_ptr(of)](const auto& answer) {
      if (const auto still = weak.lock()) take(*still, answer);
    });
  }

  void take(shard& of, const redis_answer& answer) {
    of.is_reading = false;
    // A slot that nobody holds counts as the first shard's.
    if (answer.reply.is_error("CLUSTERDOWN Hash slot") && !setup_.names.has_one_slot())
      ++of.marker_number;
    const redis_server_info& server = of.link->server();
    const bool is_unreadable = answer.error && !answer.reply.is_error("WRONGTYPE");
    if (!of.link->is_up() || (is_unreadable && !server.id.empty())) return;

    of.due = steady::now() + interval;
    const bool is_first = of.checked != of.link->connections();
    of.checked = of.link->connections();
    if (server.id.empty() || answer.reply.text == server.id) return;
    const bool is_from_disk =
        !answer.reply.is_nil() && !server.was_replica && !is_running(answer.reply.text);
    if (is_first && is_from_disk) backlog_.add_again(of.slots);
    if (!backlog_.has_to_clear(of.slots)) of.link->ask({"SET", marker_of(of), server.id});
  }

  // The marker of such a node has come with one of its slots.
  bool is_running(const std::string& server_id) const {
    return std::ranges::any_of(nodes_.all(), [&](const redis_link* each) {
      return each->is_cluster() && each->server().id == server_id;
    });
  }

  const redis_setup& setup_;
  const redis_nodes& nodes_;
  redis_backlog& backlog_;
  redis_layout_ptr layout_;
  std::vector<std::shared_ptr<shard>> shards_;  // Those that can hold keys of this prefix.
};

}  // namespace holdfast::redis_detail

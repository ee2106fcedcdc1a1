// Finds the layout behind a redis:// URL: its one server, or the Cluster that its hosts are in.
#pragma once

#include <holdfast/redis/nodes.hpp>

#include <algorithm>

namespace holdfast::redis_detail {

class seed_discovery final : public redis_discovery {
 public:
  seed_discovery(redis_setup& setup, redis_nodes& nodes, client& to)
      : setup_(setup), nodes_(nodes), client_(to) {}

  // The nodes take turns, so that one which is frozen or cut off hides nothing for long.
  void survey() override {
    std::vector<redis_link*> links = nodes_.all();
    std::erase_if(links, [](const redis_link* each) { return !each->is_cluster(); });
    if (!links.empty()) ask(*links[turn_++ % links.size()]);
    if (links.empty() || steady::now() - sound_at_ > patience) call_on_the_others();
  }

  time_span interval() const noexcept override { return std::chrono::seconds(1); }

  void on_node_change(redis_link& link) override {
    if (link.is_cluster()) return ask(link);
    if (link.is_up() && link.place() == setup_.address.seeds.front()) {
      return client_.on_layout(std::make_shared<redis_layout>(link.place(), false));
    }
    if (std::ranges::all_of(nodes_.all(), &redis_link::is_down)) {
      client_.on_no_layout(link.last_failure());
    }
  }

 private:
  static constexpr std::chrono::seconds patience{3};

  void call_on_the_others() {
    for (const redis_endpoint& seed : setup_.address.seeds) nodes_.at(seed);
    if (const redis_layout_ptr known = nodes_.layout()) {
      for (const redis_endpoint& replica : known->replicas) nodes_.at(replica);
    }
  }

  void ask(redis_link& link) {
    if (!being_asked_.insert(link.place()).second) return;
    const auto is_sound = std::make_shared<bool>(false);
    link.ask({"CLUSTER", "INFO"},
             [is_sound](const redis_answer& info) { *is_sound = shows_sound_cluster(info.reply); });
    link.ask({"CLUSTER", "SLOTS"}, [this, is_sound, by = link.place(),
                                    asked_at = steady::now()](const redis_answer& slots) {
      being_asked_.erase(by);
      if (slots.reply.is_error()) setup_.monitor.report(*slots.error);
      if (slots.error && !slots.reply.is_error()) return;
      const bool has_none = !nodes_.layout() || !nodes_.layout()->is_cluster();
      const bool is_newest = *is_sound && !slots.error && asked_at > sound_at_;
      if (is_newest) sound_at_ = asked_at;
      if (is_newest || has_none) client_.on_layout(std::make_shared<redis_layout>(slots.reply, by));
    });
  }

  redis_setup& setup_;
  redis_nodes& nodes_;
  client& client_;
  std::size_t turn_ = 0;
  time_point sound_at_;  // When the layout was asked of a node that was in touch with the others.
  std::set<redis_endpoint> being_asked_;
};

}  // namespace holdfast::redis_detail

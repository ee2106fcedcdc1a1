// Finds the primary behind a redis+sentinel:// URL. It asks all the sentinels, and believes the one
// that knows of the latest failover.
#pragma once

#include <holdfast/redis/nodes.hpp>

#include <algorithm>

namespace holdfast::redis_detail {

class sentinel_discovery final : public redis_discovery, redis_link::owner {
 public:
  sentinel_discovery(const redis_setup_ptr& setup, const redis_nodes& nodes, client& to)
      : setup_(*setup), nodes_(nodes), client_(to) {
    for (const redis_endpoint& place : setup->address.seeds) {
      sentinels_[place].link = redis_link::open(setup, place, redis_purpose::sentinel, *this);
    }
  }

  ~sentinel_discovery() override {
    for (auto& [place, each] : sentinels_) each.link.reset();  // Which ends what was being asked.
  }

  void survey() override {
    for (auto& [place, each] : sentinels_) ask(each);
  }

  // A sentinel takes longer than this from starting a failover to promoting the replica, but up to
  // a second more to name it.
  time_span interval() const noexcept override { return std::chrono::milliseconds(80); }

  bool sees_failover() const noexcept override {
    return std::ranges::any_of(sentinels_, [this](const auto& each) {
      return each.second.primary && each.second.is_replacing == chosen_;
    });
  }

 private:
  struct sentinel {
    redis_link::pointer link;
    bool is_being_asked = false;
    std::uint64_t epoch = 0;
    std::optional<redis_endpoint> primary;
    std::optional<redis_endpoint> is_replacing;  // While it leads a failover.
    std::string trouble;                         // Why it names none, once that is known.
  };

  void on_change(redis_link& link) override {
    sentinel& changed = sentinels_.at(link.place());
    link.is_up() ? ask(changed) : give_up_on(changed, link.last_failure());
  }

  // The epoch first: during a failover it moves with the second reply, not with the rest of its
  // own.
  void ask(sentinel& whom) {
    if (!whom.link->is_up() || std::exchange(whom.is_being_asked, true)) return;
    const std::string& name = setup_.address.primary_name;
    const auto epoch = std::make_shared<std::uint64_t>(0);
    whom.link->ask({"SENTINEL", "MASTER", name}, [&whom, epoch](const redis_answer& about) {
      const auto port = codec<std::uint16_t>::decode(about.reply.field("port").text);
      whom.is_replacing.reset();
      if (port &&
          about.reply.field("flags").text.find("failover_in_progress") != std::string::npos) {
        whom.is_replacing = announced(about.reply.field("ip").text, *port, whom.link->place());
      }
      *epoch = codec<std::uint64_t>::decode(about.reply.field("config-epoch").text).value_or(0);
    });
    whom.link->ask({"SENTINEL", "GET-MASTER-ADDR-BY-NAME", name},
                   [this, &whom, epoch](const redis_answer& where) {
                     whom.is_being_asked = false;
                     if (!where.error || where.reply.is_error()) take(whom, *epoch, where.reply);
                   });
  }

  void take(sentinel& from, std::uint64_t epoch, const redis_reply& where) {
    const auto port = codec<std::uint16_t>::decode(where[1].text);
    if (!port) {
      const std::string why =
          from.link->place().name() + ": " +
          (where.is_error() ? where.text
                            : "it knows no primary named " + setup_.address.primary_name);
      if (why != from.trouble) setup_.monitor.report({redis_error::kind::connection, why});
      return give_up_on(from, why);
    }
    from.epoch = epoch;
    from.primary = announced(where[0].text, *port, from.link->place());
    from.trouble.clear();
    if (from.primary == chosen_) chosen_epoch_ = std::max(chosen_epoch_, epoch);
    if (!overrules(from)) return;
    chosen_ = from.primary;
    chosen_epoch_ = epoch;
    client_.on_layout(std::make_shared<redis_layout>(*chosen_, false));
  }

  // Sentinels that are set up anew count from 0 again, so an older epoch wins once nobody speaks
  // for a newer one and its primary is gone.
  bool overrules(const sentinel& claim) const {
    if (claim.primary == chosen_) return false;
    for (const auto& [place, other] : sentinels_) {
      const bool backs_the_chosen = other.primary == chosen_ && other.epoch == claim.epoch;
      if (other.primary && (other.epoch > claim.epoch || backs_the_chosen)) return false;
    }
    return claim.epoch >= chosen_epoch_ || nodes_.primaries().front()->is_down();
  }

  void give_up_on(sentinel& which, const std::string& why) {
    which.primary.reset();
    which.trouble = why;
    const auto is_troubled = [](const auto& each) { return !each.second.trouble.empty(); };
    if (std::ranges::all_of(sentinels_, is_troubled)) client_.on_no_layout("sentinel " + why);
  }

  redis_setup& setup_;
  const redis_nodes& nodes_;
  client& client_;
  std::optional<redis_endpoint> chosen_;
  std::uint64_t chosen_epoch_ = 0;
  std::map<redis_endpoint, sentinel> sentinels_;
};

}  // namespace holdfast::redis_detail

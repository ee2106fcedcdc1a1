// Goes through a store's names on every shard, in steps, to count or to remove them.
#pragma once

#include <holdfast/redis/connection.hpp>

#include <unordered_set>

namespace holdfast::redis_detail {

/// For one task. Its failures are thrown as `redis_error`, and not reported.
class redis_scan {
 public:
  explicit redis_scan(const redis_connection& connection) noexcept : connection_(connection) {}

  /// How many commands one job may have on their way, so that it leaves room for calls.
  static std::size_t stride(const redis_options& options) noexcept {
    return std::clamp<std::size_t>(options.max_pending / 4, 1, 250);
  }

  task<std::size_t> count() {
    co_await find_shards();
    std::unordered_set<std::string> found;  // A scan may give a name twice.
    for (const redis_endpoint& shard : shards_) {
      for (std::string cursor; cursor != "0";) {
        redis_words names = co_await step(shard, cursor, connection_.names().start(is_cluster()));
        for (std::string& name : names) {
          if (connection_.names().is_value(name, is_cluster())) found.insert(std::move(name));
        }
      }
    }
    co_return found.size();
  }

  /// Clears the shards that hold any of `slots`, and takes each one's slots out. It goes on past a
  /// shard that fails.
  task<void> clear(redis_backlog::slot_set& slots) {
    const bool is_all = slots.all();
    co_await find_shards();
    std::vector<redis_backlog::slot_set> held(shards_.size());
    for (std::size_t slot = 0; slot < redis_slots; ++slot) held[layout_->shard_of(slot)].set(slot);

    std::optional<redis_error> first_error;
    std::vector<bool> has_failed(shards_.size());
    // A key that is being moved can slip from a shard that is ahead to one that is behind.
    for (int rounds = is_cluster() ? 2 : 1; rounds > 0; --rounds) {
      for (std::size_t at = 0; at < shards_.size(); ++at) {
        if (has_failed[at] || (!is_all && (held[at] & slots).none())) continue;
        try {
          co_await clear(shards_[at]);
          if (rounds == 1) slots &= ~held[at];
        } catch (const redis_error& error) {
          has_failed[at] = true;
          if (!first_error) first_error = error;
        }
      }
    }
    if (first_error) throw redis_error(*first_error);
  }

 private:
  bool is_cluster() const noexcept { return layout_->is_cluster(); }

  task<redis_reply> ask(redis_command command) const {
    task<redis_answer> asked = connection_.try_ask(std::move(command));
    redis_answer answer = co_await std::move(asked);
    if (answer.error) throw redis_error(*answer.error);
    co_return std::move(answer.reply);
  }

  task<redis_reply> ask(const redis_endpoint& shard, redis_words words) const {
    return ask({.words = std::move(words), .to = std::make_shared<redis_endpoint>(shard)});
  }

  task<void> find_shards() {
    if (connection_.setup().is_inherited() || !connection_.router().layout()) {
      task<redis_reply> first = ask(on_name({"EXISTS", connection_.names().probe()}));
      co_await std::move(first);
    }
    layout_ = connection_.router().layout();
    shards_ = layout_->primaries;
    if (!is_cluster()) co_return;
    task<redis_reply> asked = ask({{"CLUSTER", "NODES"}});
    const redis_reply nodes = co_await std::move(asked);
    for (const redis_endpoint& each : layout_->newcomers(nodes)) shards_.push_back(each);
  }

  /// The next names of the cache that begin with `start`. `cursor` is "0" after the last.
  task<redis_words> step(const redis_endpoint& shard, std::string& cursor,
                         const std::string& start) {
    std::string pattern;
    for (const char each : start) pattern.append({'\\', each});
    task<redis_reply> asked = ask(
        shard, {"SCAN", cursor.empty() ? "0" : cursor, "MATCH", pattern + '*', "COUNT", "1000"});
    redis_reply reply = co_await std::move(asked);
    cursor = reply.items.at(0).text;
    redis_words names;
    for (redis_reply& name : reply.items.at(1).items) {
      if (!connection_.names().is_kept(name.text, is_cluster()))
        names.push_back(std::move(name.text));
    }
    co_return names;
  }

  // Leases first: a load that ends meanwhile stores a value that the second pass finds.
  task<void> clear(const redis_endpoint& shard) {
    const redis_names& names = connection_.names();
    const redis_words starts{names.start_of_leases(is_cluster()), names.start(is_cluster())};
    for (const std::string& start : starts) {
      for (std::string cursor; cursor != "0";) {
        const redis_words found = co_await step(shard, cursor, start);
        co_await remove(found);
      }
    }
    task<redis_reply> published =
        ask({.words = {"PUBLISH", names.channel(), change_message({}, {})},
             .to = std::make_shared<redis_endpoint>(shard),
             .outdated_key = std::string(),
             .is_change = true});
    co_await std::move(published);
  }

  // On a Cluster a command takes the names of one slot only.
  task<void> remove(std::span<const std::string> names) {
    context& ctx = co_await current_context();
    const std::size_t each = is_cluster() ? 1 : names.size();
    while (!names.empty()) {
      task_group removals(ctx);
      for (auto room = stride(connection_.setup().options); room > 0 && !names.empty(); --room) {
        removals.start(unlink(names.first(each)));
        names = names.subspan(each);
      }
      co_await removals.join();
    }
  }

  task<void> unlink(std::span<const std::string> names) {
    redis_command command{.words = {"UNLINK"}, .key_at = 1};
    command.words.insert(command.words.end(), names.begin(), names.end());
    task<redis_reply> asked = ask(std::move(command));
    co_await std::move(asked);
  }

  const redis_connection& connection_;
  redis_layout_ptr layout_;
  std::vector<redis_endpoint> shards_;  // Those of the layout, and then any that it lacks.
};

}  // namespace holdfast::redis_detail

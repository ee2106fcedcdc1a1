// Writes and removals. Each ends the key's lease and is announced, and what Redis did not get goes
// into the backlog, which a task on the Redis thread sends when it can.
#pragma once

#include <holdfast/redis/scan.hpp>
#include <holdfast/redis/tag_log.hpp>
#include <holdfast/task.hpp>

#include <boost/asio/bind_executor.hpp>

namespace holdfast::redis_detail {

/// The connection, with what a store's changes need beyond it.
class redis_changes : public redis_connection {
 public:
  explicit redis_changes(const redis_options& options) : redis_connection(options) {
    post_job(setup().loop(), [self = *this] {
      async_wait(send_backlog(self),
                 asio::bind_executor(self.setup().loop(), [](const std::exception_ptr&) {}));
    });
  }

  /// Says whether what Redis holds for a key has been invalidated here. Ask it before and after the
  /// read, since a failover in between may have undone an invalidation that is made again by now.
  class read_guard {
   public:
    read_guard(const redis_changes& of, std::string_view key) noexcept
        : of_(of), key_(key), undone_(of.backlog().undone()) {}

    bool is_outdated() const {
      if (of_.setup().is_inherited()) return false;
      return of_.backlog().outdates(key_) || of_.backlog().undone() != undone_;
    }

   private:
    const redis_changes& of_;
    std::string_view key_;
    std::uint64_t undone_;
  };

  const redis_tag_log& tag_log() const noexcept { return tag_log_; }

  /// Whether there was a value.
  task<bool> erase(std::string_view key) const { return replace(key, erasure(key)); }

  /// `milliseconds` is empty for no TTL. False if it needs the lease with `token`, which is gone.
  task<bool> write(std::string_view key, std::string bytes, const std::string& milliseconds,
                   const std::string& token, std::string_view writer) const {
    redis_command command =
        eval<2>(write_script, names().value(key), names().lease(key), names().channel(),
                change_message(writer, key), token, std::move(bytes), milliseconds);
    if (!token.empty()) return run_or_raise(key, std::move(command), false);
    return replace(key, outdating(key, std::move(command)));
  }

  task<void> clear() const {
    unfinished_clear guard{*this};
    redis_scan scan(*this);
    try {
      co_await scan.clear(guard.slots.set());
    } catch (const redis_error& error) {
      raise(error, {});
    }
  }

  void release(std::string_view key, const std::string& token) const {
    tell(release_of(key, token),
         [&backlog = backlog(), key = std::string(key), token](const redis_answer& answer) {
           if (answer.error) backlog.add(key, token);
         });
  }

 private:
  static constexpr std::chrono::milliseconds pause{250};

  // Both take the value's name and the lease's, then the channel and the message. See `run`.
  // A write gives -1 if there was no value that a failover could bring back.
  static constexpr const char* erase_script =
      "local lease = KEYS[2] or table.remove(ARGV, 1) "
      "redis.pcall('DEL', lease) "
      "local removed = redis.call('DEL', KEYS[1]) "
      "redis.call('PUBLISH', ARGV[1], ARGV[2]) "
      "return removed";
  static constexpr const char* write_script =
      "local lease = KEYS[2] or table.remove(ARGV, 1) "
      "if ARGV[3] ~= '' and redis.pcall('GET', lease) ~= ARGV[3] then return 0 end "
      "local is_new = ARGV[3] ~= '' or redis.call('EXISTS', KEYS[1]) == 0 "
      "if ARGV[5] == '' then redis.call('SET', KEYS[1], ARGV[4]) "
      "else redis.call('SET', KEYS[1], ARGV[4], 'PX', ARGV[5]) end "
      "redis.pcall('DEL', lease) "
      "redis.call('PUBLISH', ARGV[1], ARGV[2]) "
      "return is_new and -1 or 1";
  static constexpr const char* release_script =
      "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

  // Guards, since a task may also be stopped or destroyed.
  struct unfinished_change {
    ~unfinished_change() {
      if (!is_done) changes.keep(key, key);
    }

    const redis_changes& changes;
    std::string_view key;
    bool is_done = false;
  };

  struct unfinished_clear {
    ~unfinished_clear() {
      if (slots.any()) changes.keep(slots, {});
    }

    const redis_changes& changes;
    redis_backlog::slot_set slots{};
  };

  template <class Keys>
    requires requires(redis_backlog& to, const Keys& keys) { to.add(keys); }
  void keep(const Keys& outdated, std::string_view key) const {
    if (setup().is_inherited()) return;
    backlog().add(outdated);
    for (const auto& watch : router().watches()) {
      watch->tell([&](change_listener& listener) { listener.on_change({}, key); });
    }
  }

  redis_backlog& backlog() const noexcept { return router().backlog(); }

  /// For a change that outdates the key's value, whatever becomes of it.
  static redis_command outdating(std::string_view key, redis_command command) {
    command.outdated_key = key;
    command.is_change = true;
    return command;
  }

  redis_command erasure(std::string_view key) const {
    return outdating(key, eval<2>(erase_script, names().value(key), names().lease(key),
                                  names().channel(), change_message({}, key)));
  }

  redis_command release_of(std::string_view key, const std::string& token) const {
    return eval<1>(release_script, names().lease(key), token);
  }

  /// While a slot is being moved, a Cluster refuses a script with two of its names unless both are
  /// on one node. So the script then declares the value alone, and finds no lease if that is on the
  /// other node. `ends_lease` removes it first, wherever it is.
  task<redis_answer> run(std::string_view key, redis_command script, bool ends_lease) const {
    if (key.starts_with(tag_key_prefix) && script.words[1] == erase_script) {
      redis_answer logged = co_await tag_log_.add(key.substr(tag_key_prefix.size()));
      if (logged.error) co_return logged;
    }
    task<redis_answer> whole = try_ask(script);
    redis_answer answer = co_await std::move(whole);
    if (!answer.reply.is_error("TRYAGAIN")) co_return answer;
    if (ends_lease) {
      task<redis_answer> first = try_ask(on_name({"DEL", names().lease(key)}));
      answer = co_await std::move(first);
      if (answer.error) co_return answer;
    }
    script.words[2] = "1";
    task<redis_answer> rest = try_ask(std::move(script));
    co_return co_await std::move(rest);
  }

  /// For a change that outdates the key's value even if it fails.
  task<bool> replace(std::string_view key, redis_command script) const {
    unfinished_change guard{*this, key};
    const std::uint64_t sent_at = backlog().serial();
    task<bool> asked = run_or_raise(key, std::move(script), true);
    const bool has_changed = co_await std::move(asked);
    guard.is_done = true;
    backlog().settle(key, {}, sent_at);
    co_return has_changed;
  }

  task<bool> run_or_raise(std::string_view key, redis_command script, bool ends_lease) const {
    task<redis_answer> asked = run(key, std::move(script), ends_lease);
    const redis_answer answer = co_await std::move(asked);
    if (answer.error) raise(*answer.error, key);
    co_return answer.reply.number != 0;
  }

  static task<void> send_backlog(redis_changes self) {
    for (time_point not_before;; not_before = steady::now() + pause) {
      const bool is_open = co_await self.backlog().wait(not_before);
      if (!is_open) co_return;
      co_await self.send_entries();
      redis_backlog::slot_set slots = self.backlog().begin_clearing();
      redis_scan scan(self);
      try {
        if (slots.any()) co_await scan.clear(slots);
      } catch (...) {  // NOLINT(bugprone-empty-catch): what is left in `slots` is tried again.
      }
      self.backlog().end_clearing(slots);
    }
  }

  // A shard that has refused one page is left alone until the next round.
  task<void> send_entries() const {
    context& ctx = co_await current_context();
    const std::size_t stride = redis_scan::stride(setup().options);
    const redis_layout_ptr layout = router().layout();
    if (!layout) co_return;
    std::vector<char> has_refused(layout->primaries.size());
    for (auto page = backlog().page_after({}, stride); !page.empty();
         page = backlog().page_after(page.back(), stride)) {
      task_group sends(ctx);
      for (const redis_backlog::entry& each : page) {
        const std::size_t slot = names().slot(each.key);
        char& refused = has_refused[layout->shard_of(slot)];
        if (refused == 0 && router().reaches(slot)) sends.start(send(each, refused));
      }
      co_await sends.join();
    }
  }

  task<void> send(const redis_backlog::entry& entry, char& has_refused) const {
    task<redis_answer> asked = entry.token.empty() ? run(entry.key, erasure(entry.key), true)
                                                   : try_ask(release_of(entry.key, entry.token));
    const redis_answer answer = co_await std::move(asked);
    if (answer.error) has_refused = 1;
    if (!answer.error) backlog().settle(entry.key, entry.token, entry.serial);
  }

  redis_tag_log tag_log_{*this};
};

}  // namespace holdfast::redis_detail

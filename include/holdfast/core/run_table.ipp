#pragma once

#include <holdfast/core/run_table.hpp>

namespace holdfast::detail {

run_table::entry run_table::enter(run_member& member, bool may_join) {
  const std::lock_guard lock(mutex_);
  run_member* leader = may_join ? find_leader(member) : nullptr;
  if (leader != nullptr && leader->state == status::leading && leader->ctx.stop_requested()) {
    hand_over(*leader);
    leader = find_leader(member);
  }
  if (leader == nullptr) {
    lead(member);
    return entry::leads;
  }
  member.rank = inner::prospects(member.ctx);
  return join(*leader, member) ? entry::joins : entry::reentrant;
}

bool run_table::try_lead(run_member& member) {
  const std::lock_guard lock(mutex_);
  if (find_leader(member) != nullptr) return false;
  lead(member);
  return true;
}

void run_table::leave(run_member& member) noexcept {
  const std::lock_guard lock(mutex_);
  hand_over(member);
}

void run_table::stop_leading(run_member& member) noexcept {
  const std::lock_guard lock(mutex_);
  if (member.state != status::writing) hand_over(member);
}

void run_table::limit_joining(run_member& leader, time_span age) noexcept {
  const std::lock_guard lock(mutex_);
  leader.joinable_until = later(leader.started, age);
}

bool run_table::is_refused(const run_member& joiner) noexcept {
  const std::lock_guard lock(mutex_);
  return joiner.state == status::refused;
}

bool run_table::is_detached(const run_member& leader) noexcept {
  const std::lock_guard lock(mutex_);
  return leader.state == status::detached;
}

bool run_table::begin_write(run_member& leader, std::thread::id writer) noexcept {
  const std::lock_guard lock(mutex_);
  if (leader.state != status::leading) return false;
  leader.state = status::writing;
  leader.writer = writer;
  // Older runs of this key must not overwrite the value with an older one.
  member_list& runs = runs_.find(leader.ctx.key())->second;
  for (auto older = runs.begin(); &*older != &leader;) {
    run_member& run = *older++;
    if (run.state == status::leading && may_share(run, leader)) detach(run);
  }
  return true;
}

bool run_table::close(run_member& leader) noexcept {
  const std::lock_guard lock(mutex_);
  if (leader.state != status::writing && leader.ctx.stop_requested()) hand_over(leader);
  if (leader.state == status::none) return false;
  detach(leader);
  leader.identity->release();
  return !leader.joiners.empty();
}

void run_table::deliver(run_member& leader, const std::shared_ptr<const void>& outcome,
                        std::uint64_t latest_mark) noexcept {
  const std::lock_guard lock(mutex_);
  for (auto each = leader.joiners.begin(); each != leader.joiners.end();) {
    run_member& joiner = *each++;
    if (joiner.mark > latest_mark) continue;
    take_out(joiner).outcome = outcome;
    joiner.woken.set();
  }
  find_heir(leader);
}

task<void> run_table::detach_all(std::string_view key) {
  const context& ctx = co_await current_context();
  {
    const std::lock_guard lock(mutex_);
    for (run_member* run : runs_of(key)) {
      if (run->state == status::leading) detach(*run);
      if (run->state == status::writing && !run->home.is_inherited()) run->is_invalidated = true;
    }
  }
  // A write further up this thread's stack has set off this invalidation: it cannot end first.
  const auto is_written = [this, key] {
    return std::ranges::none_of(runs_of(key), [](const run_member* run) {
      return run->is_invalidated && run->writer != std::this_thread::get_id();
    });
  };
  const bool has_waited = co_await mutex_.wait(is_written);
  if (!has_waited) ctx.stop_failure().raise();
}

bool run_table::may_share(const run_member& a, const run_member& b) noexcept {
  return !a.home.is_inherited() && a.kind == b.kind &&
         inner::call(a.ctx).runs.id == inner::call(b.ctx).runs.id;
}

std::vector<run_member*> run_table::runs_of(std::string_view key) {
  std::vector<run_member*> found;
  const auto [first, last] =
      key.empty() ? std::pair(runs_.begin(), runs_.end()) : runs_.equal_range(key);
  for (auto each = first; each != last; ++each) {
    for (run_member& run : each->second) found.push_back(&run);
  }
  return found;
}

// Only the newest run of a kind can be joinable.
run_member* run_table::find_leader(const run_member& member) noexcept {
  const auto runs = runs_.find(member.ctx.key());
  if (runs == runs_.end()) return nullptr;
  for (auto run = runs->second.rbegin(); run != runs->second.rend(); ++run) {
    if (!may_share(*run, member)) continue;
    const bool is_too_old = run->ctx.env().passed(run->joinable_until);
    return is_too_old || run->is_invalidated ? nullptr : &*run;
  }
  return nullptr;
}

bool run_table::join(run_member& leader, run_member& member) {
  const bool may_wait = member.waiting.begin(inner::hold(member.ctx), *leader.run);
  member.state = may_wait ? status::joined : status::refused;
  if (may_wait) leader.joiners.insert(member);
  return may_wait;
}

void run_table::lead(run_member& member, std::unique_ptr<resource> run) {
  member.run = std::move(run);
  member.identity = make_recycled<resource_hold>(inner::hold(member.ctx), *member.run);
  member.started = member.ctx.now();
  runs_[std::string(member.ctx.key())].push_back(member);
  member.state = status::leading;
}

void run_table::detach(run_member& leader) noexcept {
  if (leader.state == status::detached) return;
  const auto runs = runs_.find(leader.ctx.key());
  runs->second.erase(runs->second.iterator_to(leader));
  if (runs->second.empty()) runs_.erase(runs);
  leader.state = status::detached;
  if (std::exchange(leader.is_invalidated, false)) mutex_.notify_all();
}

void run_table::hand_over(run_member& member) noexcept {
  if (member.state == status::joined) {
    take_out(member);
  } else if (member.state != status::none && member.state != status::refused) {
    detach(member);
    member.identity->release();
    find_heir(member);
  }
  member.state = status::none;
}

run_member& run_table::take_out(run_member& joiner) noexcept {
  joiner.joiner_hook::unlink();
  joiner.waiting.end();
  joiner.state = status::none;
  return joiner;
}

// The orphans go to a newer run if there is one, else the one with the most time leads them. The
// oldest would have next to none, and nor would its own heir, for as long as calls keep coming.
void run_table::find_heir(run_member& leader) noexcept {
  auto& orphans = leader.joiners;
  run_member* const newer = orphans.empty() ? nullptr : find_leader(*orphans.begin());
  while (newer != nullptr && !orphans.empty()) {
    run_member& orphan = take_out(*orphans.begin());
    if (!join(*newer, orphan)) orphan.woken.set();
  }
  while (!orphans.empty()) {
    run_member& heir = take_out(*orphans.lower_bound(*orphans.rbegin()));
    if (!heir.ctx.stop_requested()) {
      lead(heir, std::move(leader.run));
      heir.joiners.swap(orphans);
    }
    heir.woken.set();
  }
}

}  // namespace holdfast::detail

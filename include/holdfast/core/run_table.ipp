#pragma once

#include <holdfast/core/run_table.hpp>

namespace holdfast::detail {

run_table::entry run_table::enter(run_seat& seat, bool may_join) {
  const std::lock_guard lock(mutex_);
  run_seat* leader = may_join ? find_leader(seat) : nullptr;
  if (leader != nullptr && leader->state == status::leading && leader->ctx.stop_requested()) {
    hand_over(*leader);
    leader = find_leader(seat);
  }
  if (leader == nullptr) {
    lead(seat);
    return entry::leads;
  }
  seat.rank = inner::prospects(seat.ctx);
  return join(*leader, seat) ? entry::joins : entry::reentrant;
}

bool run_table::try_lead(run_seat& seat) {
  const std::lock_guard lock(mutex_);
  if (find_leader(seat) != nullptr) return false;
  lead(seat);
  return true;
}

void run_table::leave(run_seat& seat) noexcept {
  const std::lock_guard lock(mutex_);
  hand_over(seat);
}

void run_table::stop_leading(run_seat& seat) noexcept {
  const std::lock_guard lock(mutex_);
  if (seat.state != status::writing) hand_over(seat);
}

void run_table::limit_joining(run_seat& leader, time_span age) noexcept {
  const std::lock_guard lock(mutex_);
  leader.joinable_until = later(leader.started, age);
}

bool run_table::is_refused(const run_seat& joiner) noexcept {
  const std::lock_guard lock(mutex_);
  return joiner.state == status::refused;
}

bool run_table::is_detached(const run_seat& leader) noexcept {
  const std::lock_guard lock(mutex_);
  return leader.state == status::detached;
}

bool run_table::begin_write(run_seat& leader, std::thread::id writer) noexcept {
  const std::lock_guard lock(mutex_);
  if (leader.state != status::leading) return false;
  leader.state = status::writing;
  leader.writer = writer;
  // Older runs of this key must not overwrite the value with an older one.
  seat_list& runs = runs_.find(leader.ctx.key())->second;
  for (auto older = runs.begin(); &*older != &leader;) {
    run_seat& run = *older++;
    if (run.state == status::leading && may_share(run, leader)) detach(run);
  }
  return true;
}

bool run_table::close(run_seat& leader) noexcept {
  const std::lock_guard lock(mutex_);
  if (leader.state != status::writing && leader.ctx.stop_requested()) hand_over(leader);
  if (leader.state == status::none) return false;
  detach(leader);
  leader.identity->release();
  return !leader.joiners.empty();
}

void run_table::deliver(run_seat& leader, const std::shared_ptr<const void>& outcome,
                        std::uint64_t latest_mark) noexcept {
  const std::lock_guard lock(mutex_);
  for (auto each = leader.joiners.begin(); each != leader.joiners.end();) {
    run_seat& joiner = *each++;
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
    for (run_seat* run : runs_of(key)) {
      if (run->state == status::leading) detach(*run);
      if (run->state == status::writing && !run->home.is_inherited()) run->is_invalidated = true;
    }
  }
  // A write further up this thread's stack has set off this invalidation: it cannot end first.
  const auto is_written = [this, key] {
    return std::ranges::none_of(runs_of(key), [](const run_seat* run) {
      return run->is_invalidated && run->writer != std::this_thread::get_id();
    });
  };
  const bool has_waited = co_await mutex_.wait(is_written);
  if (!has_waited) ctx.stop_failure().raise();
}

bool run_table::may_share(const run_seat& a, const run_seat& b) noexcept {
  return !a.home.is_inherited() && a.kind == b.kind &&
         inner::call(a.ctx).runs.id == inner::call(b.ctx).runs.id;
}

std::vector<run_seat*> run_table::runs_of(std::string_view key) {
  std::vector<run_seat*> found;
  const auto [first, last] =
      key.empty() ? std::pair(runs_.begin(), runs_.end()) : runs_.equal_range(key);
  for (auto each = first; each != last; ++each) {
    for (run_seat& run : each->second) found.push_back(&run);
  }
  return found;
}

// Only the newest run of a kind can be joinable.
run_seat* run_table::find_leader(const run_seat& seat) noexcept {
  const auto runs = runs_.find(seat.ctx.key());
  if (runs == runs_.end()) return nullptr;
  for (auto run = runs->second.rbegin(); run != runs->second.rend(); ++run) {
    if (!may_share(*run, seat)) continue;
    const bool is_too_old = run->ctx.env().passed(run->joinable_until);
    return is_too_old || run->is_invalidated ? nullptr : &*run;
  }
  return nullptr;
}

bool run_table::join(run_seat& leader, run_seat& seat) {
  const bool may_wait = seat.waiting.begin(inner::lineage(seat.ctx), *leader.run);
  seat.state = may_wait ? status::joined : status::refused;
  if (may_wait) leader.joiners.insert(seat);
  return may_wait;
}

void run_table::lead(run_seat& seat, std::unique_ptr<resource> run) {
  seat.run = std::move(run);
  seat.identity = make_recycled<lineage>(inner::lineage(seat.ctx), *seat.run);
  seat.started = seat.ctx.now();
  runs_[std::string(seat.ctx.key())].push_back(seat);
  seat.state = status::leading;
}

void run_table::detach(run_seat& leader) noexcept {
  if (leader.state == status::detached) return;
  const auto runs = runs_.find(leader.ctx.key());
  runs->second.erase(runs->second.iterator_to(leader));
  if (runs->second.empty()) runs_.erase(runs);
  leader.state = status::detached;
  if (std::exchange(leader.is_invalidated, false)) mutex_.notify_all();
}

void run_table::hand_over(run_seat& seat) noexcept {
  if (seat.state == status::joined) {
    take_out(seat);
  } else if (seat.state != status::none && seat.state != status::refused) {
    detach(seat);
    seat.identity->release();
    find_heir(seat);
  }
  seat.state = status::none;
}

run_seat& run_table::take_out(run_seat& joiner) noexcept {
  joiner.joiner_hook::unlink();
  joiner.waiting.end();
  joiner.state = status::none;
  return joiner;
}

// The orphans go to a newer run if there is one, else the one with the most time leads them. The
// oldest would have next to none, and nor would its own heir, for as long as calls keep coming.
void run_table::find_heir(run_seat& leader) noexcept {
  auto& orphans = leader.joiners;
  run_seat* const newer = orphans.empty() ? nullptr : find_leader(*orphans.begin());
  while (newer != nullptr && !orphans.empty()) {
    run_seat& orphan = take_out(*orphans.begin());
    if (!join(*newer, orphan)) orphan.woken.set();
  }
  while (!orphans.empty()) {
    run_seat& heir = take_out(*orphans.lower_bound(*orphans.rbegin()));
    if (!heir.ctx.stop_requested()) {
      lead(heir, std::move(leader.run));
      heir.joiners.swap(orphans);
    }
    heir.woken.set();
  }
}

}  // namespace holdfast::detail

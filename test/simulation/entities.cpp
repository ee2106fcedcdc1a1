// Two processes' entities on one journal, with few places, timers of both kinds and a read model.
#include <holdfast/actor.hpp>
#include <holdfast/memory_journal.hpp>

#include "world.hpp"

namespace {

/// Until `heals`, it is slow, and its writes fail before or after they are stored.
class HealingJournal : public MemoryJournal {
 public:
  HealingJournal(world& sim, time_point heals) : sim_(sim), heals_(heals) {}

  task<void> append(std::string_view key, std::uint64_t after, std::vector<journal_record> events,
                    timer_writes timers = {}) {
    return tripping(MemoryJournal::append(key, after, std::move(events), std::move(timers)));
  }

  task<void> save_projection(std::string_view name, std::uint64_t from, journal_record saved) {
    return tripping(MemoryJournal::save_projection(name, from, std::move(saved)));
  }

  task<std::uint64_t> last_sequence(std::string_view key) const {
    co_await trip();
    co_return co_await MemoryJournal::last_sequence(key);
  }

  task<timer_claim> claim_timers(std::string_view family, calendar_time now, calendar_time until,
                                 std::size_t limit) {
    timer_claim made = co_await MemoryJournal::claim_timers(family, now, until, limit);
    co_await trip();
    co_return made;
  }

 private:
  task<void> tripping(task<void> write) const {
    co_await trip();
    co_await std::move(write);
    co_await trip();
  }

  task<void> trip() const {
    if (sim_.now() >= heals_) co_return;
    co_await sleep_for(sim_.up_to(2));
    if (sim_.one_in(10)) throw std::runtime_error("the journal is down");
  }

  world& sim_;
  time_point heals_;
};

/// Its event is its number. That of the durable timer which it sets is the number's negative.
struct errand {
  int number;
  reply<void> done;
};

struct nudge {
  int number;
};

class entity_scenario {
 public:
  explicit entity_scenario(world& sim)
      : sim_(sim), journal_(std::make_shared<HealingJournal>(sim, sim.now() + 80ms)) {
    // A journal that is down fails a command before its handler has seen it.
    const auto account_for = [this](const auto& news) {
      if (const errand* given = news.message.template as<errand>()) {
        of(given->number).is_accounted_for = true;
      }
    };
    system_.emplace(sim.executor(), sim.env(),
                    system_options{.on_dead_letter = account_for, .on_crash_report = account_for});
    for (process& each : processes_) start(each);
    for (int left = 3 + sim.below(25); left > 0; --left) {
      sim.after(sim.up_to(40), [this] { sim_.start(send_one()); });
    }
    for (int left = sim.below(3); left > 0; --left) {
      sim.after(sim.up_to(50), [this] { stop(any_process().family[any_id()]); });
    }
    if (sim.one_in(3)) {
      sim.after(sim.up_to(50), [this] {
        stop(processes_[1].family, sim_.one_in(2) ? stop_mode::drain : stop_mode::now);
      });
    }
    sim.after(250ms, [this] { sim_.start(read_models()); });
  }

  void run() {
    const auto within_bounds = [this] {
      for (const process& each : processes_) {
        sim_.check(each.family.live() <= max_live_, "too many entities are live");
      }
    };
    const bool has_ended = sim_.run(within_bounds, [&] { system_.reset(); });
    check_journal(has_ended);
    for (const planned& each : errands_) {
      sim_.check(!has_ended || each.is_accounted_for, "an entity's message vanished");
    }
  }

 private:
  enum class wish { nothing, set, cancel };

  struct life {
    int handlers = 0;
    int last_errand = 0;
    int nudge = 0;  // The one that is set.
    time_point nudge_due{};
  };

  struct process {
    entities<errand, nudge, timer_due> family;
    projection_ref<std::string> model;
    std::map<std::string, life> lives;
  };

  struct planned {
    wish for_timer;
    time_span delay;
    bool is_accounted_for = false;
    bool is_acknowledged = false;
    int times_stored = 0;
  };

  process& any_process() { return processes_.at(sim_.below(2)); }
  std::string any_id() { return std::to_string(sim_.below(ids_)); }
  planned& of(int number) { return errands_.at(number - 1); }

  void start(process& self) {
    using ctx = actor_context<errand, nudge, timer_due>;
    const overloaded commands{
        [this, &self](int, const errand& given, const ctx& in) {
          return run_errand(self.lives[in.name()], given, in.self());
        },
        [this, &self](int, nudge given, const ctx& in) {
          life& now = self.lives[in.name()];
          sim_.check(std::exchange(now.nudge, 0) == given.number && sim_.now() >= now.nudge_due,
                     "a timer's message came early, twice, or after its cancellation");
        },
        [this](int, const timer_due& timer) {
          sim_.note("timer", std::stoi(timer.data));
          sim_.check(timer.due.time_since_epoch() <= sim_.env().since_1970(),
                     "a durable timer came early");
          return effect<int, int>{{-std::stoi(timer.data)}};
        }};
    const auto after_stop = [this, &self](const any_value&, const actor_context<>& in) {
      life& ended = self.lives[in.name()];
      sim_.check(ended.handlers == 0, "an entity stopped while its handler ran");
      ended.nudge = 0;
    };
    const event_source<int, int> source{
        .key = "e", .fold = std::plus<>(), .snapshot_every = std::uint64_t(sim_.below(3))};
    self.family =
        spawn_entities<errand, nudge, timer_due>(*system_, journal_, source, commands,
                                                 {.max_live = max_live_,
                                                  .max_waiting = std::size_t(1 + sim_.below(4)),
                                                  .shutdown_after = 1ms + sim_.up_to(20),
                                                  .mailbox_size = std::size_t(1 + sim_.below(6)),
                                                  .after_stop = after_stop,
                                                  .timer_poll = 20ms,
                                                  .timer_retry = 2ms + sim_.up_to(20)});
    self.model = spawn_projection(
        spawn<int>(*system_, 0, [](int, int) {}), journal_,
        {.name = "all", .delay = 2ms, .max_delay = 20ms},
        event_feed<int>{.page_size = 3, .poll = 25ms}, std::string(),
        [](std::string all, const recorded<int>& each) { return all += char(each.event); });
  }

  task<effect<int, int>> run_errand(life& now, const errand& given, actor_ref<nudge> self) {
    sim_.note("errand", given.number);
    const counted runs(now.handlers);
    planned& plan = of(given.number);
    plan.is_accounted_for = true;
    sim_.check(now.handlers == 1, "two actors of one id overlapped");
    sim_.check(std::exchange(now.last_errand, given.number) <= given.number,
               "an entity's message came out of order");
    if (sim_.one_in(2)) co_await sleep_for(sim_.up_to(4));
    if (sim_.one_in(8)) throw std::runtime_error("a crash");

    if (sim_.one_in(2)) {
      now.nudge_due = sim_.now() + plan.delay;
      now.nudge = send_after(self, "n", plan.delay, nudge{given.number}) ? given.number : 0;
    } else if (sim_.one_in(2)) {
      cancel_timer(self, "n");
      now.nudge = 0;
    }
    effect<int, int> decided{{given.number}, [done = given.done](int) { done(); }};
    if (plan.for_timer == wish::cancel) decided.timers = {cancel_timer("t")};
    if (plan.for_timer == wish::set) {
      decided.timers = {set_timer("t", plan.delay, std::to_string(given.number))};
    }
    co_return decided;
  }

  task<void> send_one() {
    errands_.push_back({static_cast<wish>(sim_.below(3)), sim_.up_to(15)});
    const int number = int(errands_.size());
    const actor_ref<errand> to = any_process().family[any_id()];
    const auto make = [number](reply<void> done) { return errand{number, std::move(done)}; };
    const result<void> answer = co_await ask(to, make, 1ms + sim_.up_to(60));
    sim_.note("answer", number, answer ? 0 : answer.error().code().value());
    of(number).is_acknowledged = answer.ok();
  }

  task<void> read_models() {
    const feed_page page = co_await journal_->read_feed("", 0, 1000);
    std::string all;
    for (const auto& each : page.events) all += char(*from_stored_bytes<int>(each.event.data));
    for (const process& each : processes_) {
      const result<std::string> model = co_await each.model.as_task(1s);
      sim_.check(model.ok() && *model == all, "a read model has lost or doubled an event");
    }
  }

  void check_journal(bool has_ended) {
    for (const std::string& key : sync_wait(journal_->keys("", 100))) {
      int timer = 0;
      for (const journal_record& each : sync_wait(journal_->read(key, 0, 1000))) {
        const int event = *from_stored_bytes<int>(each.data);
        if (event < 0) {
          sim_.check(std::exchange(timer, 0) == -event,
                     "a durable timer fired twice, or after its cancellation");
          continue;
        }
        ++of(event).times_stored;
        if (of(event).for_timer != wish::nothing)
          timer = of(event).for_timer == wish::set ? event : 0;
      }
      sim_.check(!has_ended || timer == 0, "a durable timer never fired");
      sim_.check(sync_wait(journal_->timers(key)).size() == std::size_t{timer != 0},
                 "a durable timer is out of step with its events");
    }
    for (const planned& each : errands_) {
      sim_.check(each.times_stored == 1 || (each.times_stored == 0 && !each.is_acknowledged),
                 "an entity has lost or doubled a command");
    }
  }

  world& sim_;
  const int ids_ = 1 + sim_.below(5);
  const std::size_t max_live_ = 1 + sim_.below(3);
  std::shared_ptr<HealingJournal> journal_;
  std::array<process, 2> processes_;
  std::deque<planned> errands_;
  std::optional<actor_system> system_;
};

}  // namespace

void simulate_entities(world& sim) { entity_scenario(sim).run(); }

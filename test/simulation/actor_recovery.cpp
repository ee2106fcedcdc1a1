// Commands that keep arriving, and are retried, while the journal of their actors hangs or fails.
// Soon after it returns they must succeed again, and little is stored that nobody waits for.
#include <holdfast/actor.hpp>
#include <holdfast/memory_journal.hpp>

#include "world.hpp"

namespace {

/// It serves one call at a time. While it is down each call fails, after `hang`.
class OutageJournal : public MemoryJournal {
 public:
  OutageJournal(world& sim, time_span commit) : sim_(sim), commit_(commit) {}

  task<void> append(std::string_view key, std::uint64_t after, std::vector<journal_record> events) {
    co_await take_turn(commit_);
    co_await MemoryJournal::append(key, after, std::move(events));
  }

  task<std::vector<journal_record>> read(std::string_view key, std::uint64_t after,
                                         std::size_t limit) {
    co_await take_turn(commit_ / 10);
    co_return co_await MemoryJournal::read(key, after, limit);
  }

  task<std::uint64_t> last_sequence(std::string_view key) {
    co_await take_turn(commit_ / 10);
    co_return co_await MemoryJournal::last_sequence(key);
  }

  time_point fails_from;
  time_point fails_until;
  time_span hang;

 private:
  task<void> take_turn(time_span takes) {
    const time_point now = sim_.now();
    if (now >= fails_from && now < fails_until) {
      co_await sleep_for(std::min<time_span>(hang, fails_until - now));
      throw std::runtime_error("the journal is down");
    }
    free_at_ = std::max(free_at_, now) + takes;
    co_await sleep_for(free_at_ - now);
  }

  world& sim_;
  const time_span commit_;
  time_point free_at_;
};

struct deposit {
  reply<void> done;
};

class journal_outage {
 public:
  explicit journal_outage(world& sim)
      : sim_(sim), journal_(std::make_shared<OutageJournal>(sim, commit)) {
    journal_->fails_from = sim.now() + (sim.one_in(4) ? 0s : 1s);
    journal_->fails_until = journal_->fails_from + 2s + sim.up_to(6000);
    journal_->hang = sim.one_in(3) ? 0s : 5s;
    system_.emplace(sim.executor(), sim.env(), system_options{.on_crash_report = {}});
    spawn_accounts();
    sim.start(arrivals());
  }

  void run() {
    if (!sim_.run([] {}, [&] { system_.reset(); }, 2'000'000)) return;
    sim_.check(late_calls_ != 0 && late_failures_ * 20 <= late_calls_,
               "actors did not recover with their journal");
    sim_.check(unawaited_ * 5 <= acknowledged_, "actors stored much that nobody waited for");
  }

 private:
  static constexpr std::chrono::milliseconds commit{25};
  static constexpr std::chrono::seconds timeout{1};
  static constexpr std::chrono::seconds time_to_recover{10};

  // One persistent actor; or entities, in one process or two, with places for all or for few.
  void spawn_accounts() {
    const auto handler = [this](int, const deposit& command) {
      return effect<int, int>{{1}, [this, done = command.done](int) {
                                ++(done.is_awaited() ? acknowledged_ : unawaited_);
                                done();
                              }};
    };
    const event_source<int, int> source{.key = "a", .fold = std::plus<>()};
    if (sim_.one_in(4)) {
      accounts_.push_back(spawn_persistent<deposit>(*system_, journal_, source, handler));
      return;
    }
    const int ids = sim_.one_in(2) ? 1 : 2 + sim_.below(60);
    const entity_options options{.max_live = sim_.one_in(3) ? 4U : 100U};
    for (int left = 1 + sim_.below(2); left > 0; --left) {
      const auto family = spawn_entities<deposit>(*system_, journal_, source, handler, options);
      for (int id = 0; id < ids; ++id) accounts_.push_back(family[std::to_string(id)]);
    }
    sim_.note("accounts", ids, int(accounts_.size()));
  }

  // At a little under half of what the journal can do.
  task<void> arrivals() {
    while (sim_.now() < journal_->fails_until + time_to_recover + 3s) {
      co_await sleep_for(2 * commit + sim_.up_to(int(commit.count()) * 2));
      sim_.start(call(accounts_.at(sim_.below(int(accounts_.size())))));
    }
  }

  task<void> call(actor_ref<deposit> account) {
    const bool is_late = sim_.now() >= journal_->fails_until + time_to_recover;
    const auto make = [](reply<void> done) { return deposit{std::move(done)}; };
    bool has_succeeded = false;
    for (int left = attempts_; left > 0 && !has_succeeded; --left) {
      const result<void> answer = co_await ask(account, make, timeout);
      sim_.note("answer", left, answer ? 0 : answer.error().code().value());
      has_succeeded = answer.ok();
      if (!has_succeeded) co_await sleep_for(sim_.up_to(100));
    }
    late_calls_ += int{is_late};
    late_failures_ += int{is_late && !has_succeeded};
  }

  world& sim_;
  const int attempts_ = 1 + sim_.below(5);
  std::shared_ptr<OutageJournal> journal_;
  std::vector<actor_ref<deposit>> accounts_;
  int acknowledged_ = 0;
  int unawaited_ = 0;
  int late_calls_ = 0;
  int late_failures_ = 0;
  std::optional<actor_system> system_;
};

}  // namespace

void simulate_actor_recovery(world& sim) { journal_outage(sim).run(); }

// Gathers the keys that the calls of one `run_many` must load into rounds, each of one operation.
//
// A round starts once no key is undecided, and never waits for a key that another is loading: so
// crossing bulk loads cannot deadlock. Keys that are handed over later make further rounds, one at
// a time. The member with the most time runs a round, so that no other is cut short.
#pragma once

#include <holdfast/core/boxed_value.hpp>
#include <holdfast/core/rebinding.hpp>
#include <holdfast/core/terms_recorder.hpp>
#include <holdfast/pipeline/bulk_operation.hpp>
#include <holdfast/sync/inside_hold.hpp>
#include <holdfast/sync/nested_wait.hpp>
#include <holdfast/sync/task_condition.hpp>

#include <algorithm>
#include <span>

namespace holdfast::detail {

/// What came of a round. Each member reads it, and may move its own value out.
struct round_outcome {
  mutable std::optional<boxed_value> values{};
  failure error{};  ///< If there are none.
  source origin = source::fresh;
  stated_terms terms{};
  int attempts = 0;
};

/// Any thread may use it.
class key_gathering : pinned {
 public:
  using loader = std::function<task<round_outcome>(context&, std::shared_ptr<const key_span>)>;

  explicit key_gathering(loader load) : load_(std::move(load)) {}

  struct decider {
    void operator()(key_gathering* of) const noexcept {
      const std::lock_guard lock(of->changed_);
      if (--of->undecided_ == 0 && !of->is_running_) of->changed_.notify_all();
    }
  };

  /// While one lives, no round starts.
  using undecided = std::unique_ptr<key_gathering, decider>;

  undecided expect_key() {
    const std::lock_guard lock(changed_);
    ++undecided_;
    return undecided(this);
  }

  /// Loads the key of `ctx` in a round, where it stands by `place`, and counts the round's attempts
  /// and terms as its own. `decided` is called once it is in. A stop does not end the wait.
  task<std::shared_ptr<const round_outcome>> load(context& ctx, std::size_t place,
                                                  callback decided) {
    for (;;) {
      nested_wait waiting;
      const bool may_wait = !ctx.stop_requested() && waiting.begin(inner::hold(ctx), running_);
      const std::shared_ptr<round> entered = may_wait ? enter(ctx, place) : nullptr;
      decided();
      if (!entered) {
        const failure error = ctx.stop_requested() ? ctx.stop_failure() : failure(errc::reentrant);
        co_return std::make_shared<round_outcome>(round_outcome{.error = error});
      }
      const bool is_captain = co_await shielded(becomes_captain(ctx, *entered));
      waiting.end();
      if (is_captain) co_await run(ctx, *entered);

      const round_outcome& outcome = entered->outcome;
      if (!is_captain) inner::call(ctx).attempts += outcome.attempts;
      if (entered->was_stopped && !ctx.stop_requested()) continue;  // That stop was another's.
      if (terms_recorder* const terms = inner::terms(ctx))
        terms->adopt(outcome.terms.of(ctx.key()));
      co_return std::shared_ptr<const round_outcome>(entered, &outcome);
    }
  }

 private:
  struct round {
    std::vector<std::pair<std::size_t, std::string_view>> keys;
    const context* captain = nullptr;
    time_point deadline = time_point::min();
    bool has_ended = false;
    bool was_stopped = true;
    round_outcome outcome;
  };

  std::shared_ptr<round> enter(const context& ctx, std::size_t place) {
    const std::lock_guard lock(changed_);
    if (!open_) open_ = std::make_shared<round>();
    open_->keys.emplace_back(place, ctx.key());
    if (ctx.deadline() > open_->deadline) {
      open_->deadline = ctx.deadline();
      open_->captain = &ctx;
    }
    return open_;
  }

  // False once another has run the round.
  task<bool> becomes_captain(context& ctx, const round& entered) {
    const auto may_start = [&] {
      return entered.captain == &ctx && undecided_ == 0 && !is_running_;
    };
    const auto has_news = [&] { return entered.has_ended || may_start(); };
    for (;;) {
      co_await changed_.wait(has_news);
      event turn = event_in(ctx);
      co_await turn.pass();  // For the keys that have been woken with this one.
      const std::lock_guard lock(changed_);
      if (entered.has_ended) co_return false;
      if (!may_start()) continue;
      open_.reset();
      co_return is_running_ = true;
    }
  }

  task<void> run(context& ctx, round& closed) {
    struct ending {
      ~ending() {
        if (hold) hold->release();
        const std::lock_guard lock(of.changed_);
        of.is_running_ = false;
        which.has_ended = true;
        of.changed_.notify_all();
      }

      key_gathering& of;
      round& which;
      hold_ptr hold{};
    };
    struct kept_keys {
      std::vector<std::string> all;
      key_span span;
    };

    ending guard{*this, closed};
    guard.hold = make_recycled<resource_hold>(inner::hold(ctx), running_);
    const auto keys = std::make_shared<kept_keys>();
    std::ranges::sort(closed.keys);
    for (const auto& each : closed.keys) keys->all.emplace_back(each.second);
    keys->span = keys->all;

    const int attempt_before = ctx.attempt();
    const auto start = [&](context& inside) { return load_(inside, {keys, &keys->span}); };
    closed.outcome = co_await inside_hold<round_outcome>(ctx, *guard.hold, nullptr, start);
    closed.outcome.attempts = ctx.attempt() - attempt_before;
    closed.was_stopped = !closed.outcome.values && ctx.stop_requested();
  }

  const loader load_;
  resource running_{1};  // So that an operation which asks for one of its keys is refused.

  task_condition changed_;  // Guards the rest, and the rounds until they have ended.
  std::size_t undecided_ = 0;
  std::shared_ptr<round> open_;
  bool is_running_ = false;
};

}  // namespace holdfast::detail

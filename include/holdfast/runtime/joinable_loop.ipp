#pragma once

#include <holdfast/runtime/joinable_loop.hpp>
#include <holdfast/runtime/side_loop.hpp>
#include <holdfast/runtime/timer_service.hpp>

namespace holdfast::detail {

void launch_on(asio::any_io_executor executor, const environment& env, task<void> work,
               const std::stop_token& stop, job done, values_ptr values) {
  make_recycled<async_host>(std::move(executor), stop, inheritance{.values = std::move(values)})
      ->launch(hosted(with_environment(env, std::move(work)), std::move(done)));
}

struct joinable_loop::shutdown_notice final : asio::execution_context::service {
  using key_type = shutdown_notice;
  static inline asio::execution_context::id id;

  explicit shutdown_notice(asio::execution_context& owner) : service(owner) {}

  // Services shut down newest first, so those that hold coroutines are made before this one.
  static shutdown_notice& of(const asio::any_io_executor& executor) {
    asio::execution_context& owner = asio::query(executor, asio::execution::context);
    if (!asio::has_service<shutdown_notice>(owner)) {
      timer_service::of(side_loop::for_io_of(executor));
      if (executor_facts::of(executor).is_known) asio::steady_timer{executor}.cancel();
      loop_state::of(executor);
    }
    return asio::use_service<shutdown_notice>(owner);
  }

  void shutdown() override { has_come = true; }

  std::atomic<bool> has_come{false};
};

joinable_loop::joinable_loop(environment env, asio::any_io_executor executor, bool is_private)
    : env_(std::move(env)),
      executor_(std::move(executor)),
      is_private_(is_private),
      io_(is_private || env_.simulation() != nullptr ? side_loop::for_io_of(executor_)
                                                     : side_loop::of(executor_)),
      has_shut_down_(shutdown_notice::of(executor_).has_come) {
  if (env_.simulation() != nullptr) return;
  home_ = is_private ? std::make_shared<process_mark>() : side_loop::of(executor_).runs_in;
}

timer_queue& joinable_loop::timers() const {
  if (env_.simulation() != nullptr) return *env_.simulation();
  const executor_facts facts = executor_facts::of(executor_);
  return loop_state::of(executor_).timers(facts.has_side_loop ? nullptr : facts.loop);
}

// An executor of an unknown type is taken to have one thread, as a GUI toolkit's has.
bool joinable_loop::is_inside() const {
  const executor_facts facts = executor_facts::of(executor_);
  if (!facts.is_in_strands) return false;
  return facts.is_known ? facts.is_on_loop : jobs_.has_run_here() || tasks_.has_run_here();
}

// For a loop that does not answer. It may only be busy, and a strand, or an io_context that another
// thread runs, may be all that guards what the handlers use.
bool joinable_loop::may_stand_in() const {
  const executor_facts facts = executor_facts::of(executor_);
  if (facts.loop == nullptr) return facts.is_known && facts.is_in_strands;
  if (facts.loop->stopped()) return true;
  if (jobs_.has_run_here() || tasks_.has_run_here()) return !facts.is_on_loop;
  return facts.is_in_strands && !jobs_.has_ever_run() && !tasks_.has_ever_run();
}

bool joinable_loop::drain_here() const {
  const bool has_run_jobs = jobs_.drain_here();
  return tasks_.drain_here() || has_run_jobs;
}

// It expires when the loop comes round to it. A strand may be busy for long, on a loop that is
// well.
std::weak_ptr<void> joinable_loop::probe() const {
  auto token = std::make_shared<char>();
  const executor_facts facts = executor_facts::of(executor_);
  if (facts.loop != nullptr) {
    post_job(*facts.loop, [token] {});
  } else {
    post_to(facts.pool != nullptr ? facts.pool->get_executor() : executor_, job([token] {}));
  }
  return token;
}

joinable_loop::ending joinable_loop::wait_until(const std::function<bool()>& is_done,
                                                bool may_give_up) const {
  using namespace std::chrono_literals;
  if (is_done()) return ending::done;  // Then the context may be gone.
  const function_mark none;
  const resource_hold::thread_mark other_handlers(nullptr);
  const auto progress = [this] { return jobs_.progress() + tasks_.progress(); };
  std::size_t seen = progress();
  time_point last_sign = real_clock::now();
  std::weak_ptr<void> asked;
  bool has_asked = false;
  bool stands_in = false;

  while (!is_done()) {
    if (has_shut_down_ && tasks_.close()) return ending::stuck;
    const bool runs_them = stands_in || is_inside();
    if (runs_them && drain_here()) continue;
    if (env_.simulation() != nullptr && env_.simulation()->step()) continue;
    std::this_thread::sleep_for(200us);
    if (!may_give_up || is_private_) continue;

    const bool is_answered = has_asked && asked.expired();
    if (progress() != seen || is_answered) last_sign = real_clock::now();
    seen = progress();
    if (!has_asked || is_answered) asked = probe();
    has_asked = true;
    const auto silence = real_clock::now() - last_sign;
    if (!runs_them) {
      stands_in = silence > 100ms && may_stand_in();
      if (silence > 5s && !stands_in && tasks_.close()) return ending::unanswered;
    } else if (silence > (tasks_.has_awaitables() ? 2s : 30s) && tasks_.close()) {
      // Only an awaitable can use the loop's own I/O objects. The rest wait for timers or threads.
      return ending::stuck;
    }
  }
  return ending::done;
}

}  // namespace holdfast::detail

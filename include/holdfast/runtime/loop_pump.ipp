#pragma once

#include <holdfast/runtime/loop_pump.hpp>
#include <holdfast/runtime/nesting.hpp>
#include <holdfast/runtime/side_loop.hpp>
#include <holdfast/runtime/timer_service.hpp>

namespace holdfast::detail {

struct loop_pump::shutdown_notice final : asio::execution_context::service {
  using key_type = shutdown_notice;
  static inline asio::execution_context::id id;

  explicit shutdown_notice(asio::execution_context& owner) : service(owner) {}

  // Services shut down newest first, so those that hold coroutines are made before this one.
  static shutdown_notice& of(const asio::any_io_executor& executor) {
    asio::execution_context& owner = asio::query(executor, asio::execution::context);
    if (!asio::has_service<shutdown_notice>(owner)) {
      timer_service::of(side_loop::for_io_of(executor));
      if (executor_facts::of(executor).is_known) asio::steady_timer{executor}.cancel();
      strand_over(executor);
    }
    return asio::use_service<shutdown_notice>(owner);
  }

  void shutdown() override { has_come = true; }

  std::atomic<bool> has_come{false};
};

// A loop for one thread counts what a handler posts only when that handler returns. Running those
// from inside it would bring the count to zero, and stop the loop. So each is paid for with a unit
// of work, which a later handler takes back. What one throws is thrown again by a later handler
// too, since it cannot pass through a destructor.
class loop_pump::nested_run : pinned {
 public:
  explicit nested_run(asio::io_context& loop) noexcept
      : loop_(loop), outer_(std::exchange(current(), this)) {}

  ~nested_run() {
    current() = outer_;
    if (paid_ != 0) post_job(loop_, [&loop = loop_, paid = paid_] { take_back(loop, paid); });
    for (const auto& each : thrown_) post_job(loop_, [each] { std::rethrow_exception(each); });
  }

  bool run_one() {
    loop_.get_executor().on_work_started();
    ++paid_;
    try {
      return loop_.poll_one() != 0;
    } catch (...) {
      thrown_.push_back(std::current_exception());
      return true;
    }
  }

 private:
  HOLDFAST_PER_THREAD static nested_run*& current() noexcept {
    thread_local constinit nested_run* innermost = nullptr;
    return innermost;
  }

  static void take_back(asio::io_context& loop, std::size_t paid) noexcept {
    if (current() != nullptr && &current()->loop_ == &loop)
      current()->paid_ += std::exchange(paid, 0);
    for (; paid != 0; --paid) loop.get_executor().on_work_finished();
  }

  asio::io_context& loop_;
  nested_run* const outer_;
  std::size_t paid_ = 0;
  std::vector<std::exception_ptr> thrown_;
};

loop_pump::loop_pump(environment env, asio::any_io_executor executor)
    : env_(std::move(env)),
      executor_(std::move(executor)),
      loop_(executor_facts::of(executor_).loop),
      has_shut_down_(shutdown_notice::of(executor_).has_come) {}

bool loop_pump::has_stopped() const {
  return has_shut_down_ || (loop_ != nullptr && loop_->stopped());
}

std::weak_ptr<void> loop_pump::probe() const {
  auto token = std::make_shared<char>();
  // A strand may be busy for long, on a pool that is alive and well.
  if (asio::thread_pool* const pool = executor_facts::of(executor_).pool) {
    asio::require(pool->get_executor(), asio::execution::blocking.never).execute([token] {});
  } else {
    post_to(executor_, job([token] {}));
  }
  return token;
}

bool loop_pump::pump_until(const std::function<bool()>& is_done, time_span limit,
                           const drainable_executor* queue) const {
  if (is_done()) return true;  // Then the context may be gone.
  constexpr std::chrono::microseconds patience{200};
  const function_mark none;
  constexpr std::chrono::seconds until_deserted{1};
  const time_point end = later(real_clock::now(), limit);
  const lineage::thread_mark other_handlers(nullptr);
  const executor_facts facts = executor_facts::of(executor_);
  std::optional<nested_run> inside;
  if (loop_ != nullptr && facts.is_on_loop) inside.emplace(*loop_);

  std::weak_ptr<void> asked;
  time_point asked_at;
  const auto is_deserted = [&] {
    if (!asked.expired()) return real_clock::passed(asked_at + until_deserted);
    asked = probe();
    asked_at = real_clock::now();
    return false;
  };

  while (!is_done()) {
    if (has_stopped() || real_clock::passed(end)) return is_done();
    if (queue != nullptr) {
      if (facts.is_on_loop) queue->drain();
      const bool is_its_thread = !facts.is_known && facts.is_in_strands && queue->has_run_here();
      if (is_its_thread || (loop_ == nullptr && is_deserted())) queue->drain_here();
    }
    if (is_done() || (env_.simulation() != nullptr && env_.simulation()->step())) continue;
    if (!inside || !inside->run_one()) std::this_thread::sleep_for(patience);
  }
  return true;
}

}  // namespace holdfast::detail

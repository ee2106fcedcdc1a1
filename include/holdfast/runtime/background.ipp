#pragma once

#include <holdfast/repeating_chore.hpp>
#include <holdfast/runtime/background.hpp>
#include <holdfast/runtime/loops.hpp>
#include <holdfast/runtime/timer_service.hpp>

namespace holdfast::detail {

inline constexpr std::size_t default_max_workers = 1024;

elastic_pool& workers() {
  struct worker_pool : elastic_pool {
    worker_pool() : elastic_pool(default_max_workers) {}
  };
  return process_wide<worker_pool>::get();
}

void run_chore(job chore) {
  struct chore_pool : elastic_pool {
    chore_pool() : elastic_pool(default_max_workers) {}
  };
  elastic_pool& pool = process_wide<chore_pool>::get();
  pool.post([&pool, claimed = pool.try_claim(), chore = std::move(chore)] {
    chore();
    if (claimed) pool.release();
  });
}

timer_queue& library_timers() {
  struct timer_thread : loop_thread {
    timer_service& timers = timer_service::of(loop);
  };
  return process_wide<timer_thread>::get().timers;
}

timer_queue& background_timers(const environment& env) {
  return env.simulation() != nullptr ? *env.simulation() : library_timers();
}

void background_chore(const environment& env, job chore) {
  if (env.simulation() != nullptr) return post_job(background_loop(env), std::move(chore));
  run_chore(std::move(chore));
}

}  // namespace holdfast::detail

void holdfast::start_chore(std::function<void()> work) { detail::run_chore(std::move(work)); }

// The library's own state: made on first use, never destroyed, and made anew after a fork.
#pragma once

#include <holdfast/base/config.hpp>

#include <atomic>
#include <memory>
#include <mutex>
#include <pthread.h>

namespace holdfast::detail {

template <class T>
class HOLDFAST_ONE_COPY process_wide {
 public:
  static T& get() {
    T* made = instance.load(std::memory_order_acquire);
    return made != nullptr ? *made : make();
  }

  /// False for an instance that came from the parent of a fork.
  static bool is_current(const T& made) noexcept { return instance.load() == &made; }

 private:
  [[gnu::noinline]] static T& make() {
    // A child process has none of its parent's threads, so it must not use their queues.
    [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] {
      inherited = instance.exchange(nullptr);
      std::construct_at(&mutex);
    });
    const std::lock_guard lock(mutex);
    if (instance.load() == nullptr) instance.store(new T);
    return *instance.load();
  }

  static inline constinit std::atomic<T*> instance{nullptr};
  static inline constinit std::atomic<T*> inherited{nullptr};  // Reachable, for leak checkers.
  static inline constinit std::mutex mutex;
};

}  // namespace holdfast::detail

// An Asio awaitable, run for a task. It and its cancellation share one strand.
#pragma once

#include <holdfast/runtime/asio_host.hpp>
#include <holdfast/runtime/awaitable_bridge.hpp>
#include <holdfast/runtime/awaitable_mark.hpp>
#include <holdfast/runtime/remote_work.hpp>

#include <boost/asio/co_spawn.hpp>

namespace holdfast::detail {

class awaitable_work : public remote_work {
 protected:
  using remote_work::remote_work;

  virtual asio::awaitable<void> perform() = 0;

  /// Starts one more coroutine, which `signal` cancels. The work ends when the last one does.
  /// Call it from `perform`.
  void spawn(asio::awaitable<void> body, asio::cancellation_signal& signal);

  /// On the strand: cancels what `spawn` has started.
  virtual void cancel_spawned() {}

 private:
  struct on_done;

  bool launch(context& ctx) override;
  void post_stop() noexcept override;
  void one_has_ended();

  // The next two are used only while the task waits.
  asio_host* host_ = nullptr;
  const asio::any_io_executor* strand_ = nullptr;
  asio::cancellation_signal signal_;
  std::size_t running_ = 0;
  bool is_in_batch_ = false;
};

/// Work that is one `await_at`.
class watched_awaitable : public awaitable_work, protected awaitable_watcher {
 protected:
  using awaitable_work::awaitable_work;

  virtual void conclude(const std::exception_ptr& thrown) noexcept = 0;

 private:
  bool on_begin(asio::cancellation_slot slot) final {
    if (begin()) mark_.emplace(slot, passed_on_);
    return mark_.has_value();
  }

  void on_end(const std::exception_ptr& thrown) noexcept final {
    mark_.reset();
    conclude(thrown);
  }

  std::optional<awaitable_mark> mark_;
};

}  // namespace holdfast::detail

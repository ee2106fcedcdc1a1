// What the library keeps for each execution context that it runs on.
#pragma once

#include <holdfast/base/intrusive_list.hpp>
#include <holdfast/runtime/loops.hpp>

#include <vector>

namespace holdfast {

namespace detail {

/// A call in flight, which its execution context owns and ends at shutdown.
class listed_call : public plain_list_hook {
 public:
  virtual void close() noexcept = 0;

 protected:
  ~listed_call() = default;

 private:
  friend class loop_state;
  std::shared_ptr<void> self_;
};

class loop_state final : public asio::execution_context::service {
 public:
  using key_type = loop_state;
  static inline asio::execution_context::id id;

  explicit loop_state(asio::execution_context& owner) : service(owner) {}

  static loop_state& of(const asio::any_io_executor& executor);

  /// False if the context has shut down.
  bool add(listed_call& call, std::shared_ptr<void> owner);
  std::shared_ptr<void> remove(listed_call& call) noexcept;

  /// The loop's own timers, or the library's if it is no io_context.
  timer_queue& timers(asio::io_context* loop);

  /// A strand over `loop` that no other call is using.
  asio::any_io_executor borrow_strand(asio::io_context& loop);
  void give_back(asio::any_io_executor strand) noexcept;

  std::atomic<bool> has_one_thread{false};

 private:
  static constexpr std::size_t most_spare_strands = 64;

  void shutdown() override;

  static inline constinit std::atomic<std::uint64_t> shutdowns{0};

  std::atomic<timer_queue*> timers_{nullptr};
  std::mutex mutex_;
  intrusive_list<listed_call> calls_;
  std::vector<asio::any_io_executor> spare_strands_;
  bool is_shut_down_ = false;
};

}  // namespace detail

}  // namespace holdfast

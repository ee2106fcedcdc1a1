// A call that an Asio coroutine awaits. Unless it has to wait, it mostly makes no trip through the
// loop, and what is known at once needs no host either.
#pragma once

#include <holdfast/pipeline/call.hpp>

namespace holdfast::detail {

template <class Token>
concept awaits_by_default = std::same_as<std::remove_cvref_t<Token>, asio::use_awaitable_t<>>;

/// Keeps the chain, the key and the operation, so that the coroutine is compiled once for each `T`.
template <class T>
class awaited_call : public recycled, pinned {
 public:
  virtual ~awaited_call() = default;

  static asio::awaitable<result<T>> run(std::unique_ptr<awaited_call> self, std::stop_token stop) {
    std::optional<result<T>> known = self->without_waiting(stop);
    if (known && in_place_budget::spend()) co_return std::move(*known);

    const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
    asio::any_io_executor executor = co_await asio::this_coro::executor;
    rest_of_call rest(async_host::for_caller(std::move(executor), stop, state.slot()),
                      as_step(known ? ready(*known) : self->steps()));
    if (rest.has_ended && in_place_budget::spend()) co_return rest.work.await_resume();

    // The call is under way, so it must be awaited even if it has just cancelled its own caller.
    const bool throws = co_await asio::this_coro::throw_if_cancelled();
    co_await asio::this_coro::throw_if_cancelled(false);
    result<T> outcome = co_await std::move(rest);
    co_await asio::this_coro::throw_if_cancelled(throws);
    co_return outcome;
  }

 private:
  virtual std::optional<result<T>> without_waiting(const std::stop_token& stop) = 0;
  virtual task<result<T>> steps() = 0;

  static task<result<T>> ready(result<T>& known) { co_return std::move(known); }

  /// An Asio operation on a task that starts as this is made, if it can.
  struct rest_of_call {
    rest_of_call(std::shared_ptr<async_host> on, task<result<T>> to_do) noexcept
        : host(std::move(on)),
          work(std::move(to_do)),
          has_begun(host->is_here()),
          has_ended(has_begun && host->start(work)) {}

    template <asio::completion_token_for<void(result<T>)> Token>
    auto operator()(Token&& token) {
      const auto hand_over = [this]<class Handler>(Handler handler) {
        const std::shared_ptr<async_host> on = std::move(host);
        hosted_ptr hosted =
            hosted_task_of<as_result, result<T>, Handler, frame_allocator<char>>::make(
                std::move(work), std::move(handler), {});
        has_begun ? on->take_over(std::move(hosted), has_ended) : on->launch(std::move(hosted));
      };
      return asio::async_initiate<Token, void(result<T>)>(hand_over, token);
    }

    std::shared_ptr<async_host> host;
    task<result<T>> work;
    bool has_begun;
    bool has_ended;
  };
};

/// `Options` is `call_options`, or `no_options`.
template <class Chain, class Op, class Options, class T = value_of_t<Op>>
class awaited_call_of final : public awaited_call<T> {
 public:
  template <class Given>
  awaited_call_of(const std::shared_ptr<Chain>& policies, std::string_view key, Given&& op,
                  Options options = {})
      : policies_(policies),
        key_(key),
        op_(std::forward<Given>(op)),
        options_(std::move(options)) {}

 private:
  std::optional<result<T>> without_waiting([[maybe_unused]] const std::stop_token& stop) override {
    if constexpr (is_call_options<Options>) {
      return without_blocking<T>(*policies_, key_, options_);
    } else {
      return without_blocking<T>(*policies_, key_, stop);
    }
  }

  task<result<T>> steps() override {
    if constexpr (is_call_options<Options>) {
      return call<T>(policies_.get(), std::string_view(key_), operation_ref<T>(op_), &options_);
    } else {
      return call<T>(policies_.get(), std::string_view(key_), operation_ref<T>(op_));
    }
  }

  const std::shared_ptr<Chain> policies_;
  const std::string key_;
  Op op_;
  [[no_unique_address]] const Options options_;
};

}  // namespace holdfast::detail

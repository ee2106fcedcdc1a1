// A task as an Asio asynchronous operation.
#pragma once

#include <holdfast/runtime/async_host.hpp>

#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/bind_executor.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/version.hpp>

#include <tuple>

#if BOOST_VERSION < 108200
// Awaiting an operation that gives an exception and a value, this Asio tests `*result` where it
// means `*result.ex_`, and does not compile. This is the operator that it asks for.
namespace boost::asio::detail {
template <class Result>
  requires std::same_as<decltype(Result::ex_), std::exception_ptr*>
bool operator*(const Result& result) noexcept {
  return static_cast<bool>(*result.ex_);
}
}  // namespace boost::asio::detail
#endif

namespace holdfast {

namespace detail {

/// Completes with `void(result<T>)`, for a task that is a step.
struct as_result {
  template <class T>
  using signature = void(T);

  template <class T>
  static std::tuple<T> arguments(task<T> ended) {
    return {ended.await_resume()};
  }
};

/// Completes as `co_spawn` does.
struct as_exception_and_value {
  template <class T>
  using signature = wait_signature<T>;

  static std::tuple<std::exception_ptr> arguments(task<void> ended) {
    try {
      ended.await_resume();
      return {};
    } catch (...) {
      return {std::current_exception()};
    }
  }

  template <std::default_initializable T>
  static std::tuple<std::exception_ptr, T> arguments(task<T> ended) {
    try {
      return {nullptr, ended.await_resume()};
    } catch (...) {
      return {std::current_exception(), T()};
    }
  }
};

template <class Completion>
struct initiate_task {
  template <class Handler, class T>
  void operator()(Handler handler, task<T> work, const std::stop_token& stop) const {
    auto executor = asio::get_associated_executor(handler, asio::system_executor());
    using executor_type = decltype(executor);
    const asio::cancellation_slot slot = asio::get_associated_cancellation_slot(handler);
    constexpr bool is_unbound = std::same_as<executor_type, asio::system_executor>;

    // The task's frames are gone by the time the handler runs.
    const auto launch = [&](asio::any_io_executor home, auto deliver) {
      auto done = [deliver = std::move(deliver)](task<T> ended) mutable {
        auto arguments = Completion::arguments(std::move(ended));
        std::apply(std::move(deliver), std::move(arguments));
      };
      make_recycled<async_host_of<T, decltype(done)>>(std::move(home), stop,
                                                      awaitable_mark::inherited_by(slot, stop),
                                                      std::move(work), std::move(done))
          ->launch(slot);
    };

    if constexpr (is_unbound) {
      launch(library_loop().get_executor(), std::move(handler));
    } else if constexpr (std::is_convertible_v<executor_type, asio::any_io_executor>) {
      launch(std::move(executor), std::move(handler));
    } else {
      // An executor that cannot hold timers, such as use_future's, only receives the handler.
      launch(
          library_loop().get_executor(), [guard = asio::make_work_guard(executor),
                                          handler = std::move(handler)](auto... arguments) mutable {
            asio::dispatch(guard.get_executor(), [handler = std::move(handler),
                                                  ... arguments = std::move(arguments)]() mutable {
              std::move(handler)(std::move(arguments)...);
            });
          });
    }
  }
};

template <class Completion, class T, class Token>
auto initiate(task<T> work, std::stop_token stop, Token token) {
  return asio::async_initiate<Token, typename Completion::template signature<T>>(
      initiate_task<Completion>{}, token, std::move(work), std::move(stop));
}

template <class T, class Token>
auto start_as_operation(task<T> work, Token&& token) {
  return initiate<as_exception_and_value>(std::move(work), {}, std::forward<Token>(token));
}

}  // namespace detail

/// Runs `work` on the executor of the completion token, or on the library's loop if it has none.
/// Completes with `void(std::exception_ptr, T)`, and obeys per-operation cancellation.
template <class T, class Token = asio::use_awaitable_t<>>
  requires std::default_initializable<stored_t<T>>
auto async_wait(task<T> work, Token&& token = {}) {
  return detail::start_as_operation(std::move(work), std::forward<Token>(token));
}

}  // namespace holdfast

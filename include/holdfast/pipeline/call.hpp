// The one entry to a call: blocking, as a task, or for an Asio coroutine to await.
#pragma once

#include <holdfast/call_options.hpp>
#include <holdfast/core/in_place_budget.hpp>
#include <holdfast/pipeline/chain.hpp>

#include <boost/asio/any_io_executor.hpp>

namespace holdfast::detail {

struct call_request {
  template <class T>
  call_request(const chain& of, const call_plan<T>& plan, std::string_view for_key,
               operation_ref op, const call_options* given) noexcept
      : way{&of, of.policies.data(), plan.stages, of.policies.size(), plan.value, op},
        key(for_key),
        options(given) {}

  route way;
  std::string_view key;
  const call_options* options;  ///< May be null.
};

/// Whether a call under these options may be answered with no policy running. One that comes with
/// no time left goes to the policies, so that observers see it fail.
bool allows_shortcut(const call_options& given) noexcept;

/// A call's result, if that is known before it has a context.
template <class T>
HOLDFAST_HOT inline std::optional<result<T>> known_at_once(const chain& of,
                                                           const call_plan<T>& plan,
                                                           std::string_view key,
                                                           const std::stop_token& stop,
                                                           const call_options* options) {
  if (stop.stop_requested()) return result<T>(failure(errc::cancelled));
  if (options != nullptr && !allows_shortcut(*options)) return std::nullopt;
  return plan.shortcut(of, key, of.keys.env());
}

/// A call in flight, as a local variable of whatever waits for it.
class call : pinned {
 public:
  call(const call_request& request, context& outer) noexcept;
  ~call();

  bool may_take_shortcut() const noexcept;
  const environment& env() const noexcept { return whole_.env(); }

  /// For a call that could end at once, but has done so too often in a row. Neither a blocked
  /// thread nor virtual time has a loop to starve.
  bool owes_turn() const noexcept;
  task<void> give_turn();

  /// As `driver::start`, in the call's own context.
  bool start(context&, callback on_end) noexcept;
  any_result& finish() noexcept;

 private:
  const generation::member counted_;
  call_state state_;
  context whole_;
  const call_boundary boundary_;
  std::optional<options_scope> scope_;
  context& inside_;
  const bool is_stopped_;
  walk walk_;
};

any_result run_blocking(const call_request& request, const std::stop_token& stop);

template <class T>
[[gnu::noinline]] result<T> blocking_call(const call_request& request,
                                          const std::stop_token& stop) {
  any_result outcome = run_blocking(request, stop);
  return unbox<T>(outcome);
}

/// A request that owns all that it refers to.
class kept_request : public call_request, public recycled, pinned {
 public:
  kept_request(chain_ptr of, const call_request& request, boxed_value op);
  ~kept_request();

  template <class Options>
  void keep_options(Options&& given) {
    options = &options_.emplace(std::forward<Options>(given));
  }

  /// For an Asio coroutine: starts the call on `executor`. Unless that gives true, since the call
  /// has ended here, await `until_ended`. With `is_answered` the call is only a trip through the
  /// loop.
  bool start(asio::any_io_executor&& executor, const std::stop_token& stop,
             asio::cancellation_slot slot, bool is_answered);
  asio::awaitable<void> until_ended();

  any_result outcome;

 private:
  task<void> run(bool is_answered);

  const chain_ptr owner_;
  const std::string key_;
  boxed_value op_;
  std::optional<call_options> options_;
  std::shared_ptr<class async_host> host_;
  std::optional<task<void>> work_;
  bool has_begun_ = false;
  bool has_ended_ = false;
};

/// `Request` points to a `call_request`.
template <class T, class Request>
task<result<T>> lazy_call(Request request, const call_plan<T>& plan) {
  call running(*request, co_await current_context());
  if (running.may_take_shortcut()) {
    std::optional<result<T>> known =
        plan.shortcut(*request->way.owner, request->key, running.env());
    if (known && running.owes_turn()) co_await running.give_turn();
    if (known) co_return std::move(*known);
  }
  co_await started<call>{&running};
  co_return unbox<T>(running.finish());
}

/// Unless it has to wait, it mostly makes no trip through the loop, and a hit needs no host either.
template <class T>
asio::awaitable<result<T>> awaited_call(std::unique_ptr<kept_request> request,
                                        const call_plan<T>& plan, std::stop_token stop) {
  std::optional<result<T>> known =
      known_at_once(*request->way.owner, plan, request->key, stop, request->options);
  if (known && in_place_budget::spend()) co_return std::move(*known);
  const asio::cancellation_state state = co_await asio::this_coro::cancellation_state;
  asio::any_io_executor executor = co_await asio::this_coro::executor;
  if (!request->start(std::move(executor), stop, state.slot(), known.has_value())) {
    // The call is under way, so it must be awaited even if it has just cancelled its own caller.
    const bool throws = co_await asio::this_coro::throw_if_cancelled();
    co_await asio::this_coro::throw_if_cancelled(false);
    co_await request->until_ended();
    co_await asio::this_coro::throw_if_cancelled(throws);
  }
  if (known) co_return std::move(*known);
  co_return unbox<T>(request->outcome);
}

}  // namespace holdfast::detail

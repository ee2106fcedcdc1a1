// A handle on any pipeline, for values of one type.
#pragma once

#include <holdfast/gauge.hpp>
#include <holdfast/pipeline/attempt.hpp>
#include <holdfast/pipeline/misplaced.hpp>

namespace holdfast {

template <class... Policies>
class pipeline;

namespace detail {

/// A pipeline's calls for values of `T`, compiled where the pipeline is converted.
template <class T>
class erased_pipeline : pinned {
 public:
  virtual ~erased_pipeline() = default;

  virtual result<T> run(std::string_view key, operation_ref<T> op,
                        const std::stop_token& stop) const = 0;
  virtual result<T> run(std::string_view key, operation_ref<T> op,
                        const call_options& options) const = 0;
  virtual task<result<T>> call(std::string_view key, operation_ref<T> op) const = 0;
  virtual task<result<T>> call(std::string_view key, operation_ref<T> op,
                               const call_options& options) const = 0;
  virtual void read_gauges(const gauge_reader& read) const = 0;
  virtual result<bool> invalidate(std::string_view key) const = 0;
  virtual result<void> invalidate_tag(std::string_view name) const = 0;
  virtual result<void> put(std::string_view key, stored_t<T>&& value,
                           const value_terms& terms) const = 0;

  const bool needs_key;
  const bool has_deadline;

 protected:
  erased_pipeline(bool keyed, bool timed) noexcept : needs_key(keyed), has_deadline(timed) {}
};

/// pipeline.hpp specialises it, with `is_there` and the means to start a task with Asio.
template <class T>
struct async_calls {
  static constexpr bool is_there = false;

  template <class... Args>
  static T refuse(Args&&...) {
    return refusal<Args...>();
  }
};

}  // namespace detail

/// A program builds its pipeline in one file, and calls it through this from the others, which then
/// compile none of its policies. Thread-safe and cheap to copy. What a pipeline refuses at compile
/// time, a missing key or an operation that cannot be stopped, throws `std::invalid_argument`.
template <class T>
class any_pipeline {
  using erased_ptr = std::shared_ptr<const detail::erased_pipeline<T>>;

 public:
  /// Shares all its state with `api`.
  template <class... Policies>
  any_pipeline(const pipeline<Policies...>& api) : erased_(api.template erased<T>()) {}

  // With no move operations, a handle that was moved from still works.
  any_pipeline(const any_pipeline&) = default;
  any_pipeline& operator=(const any_pipeline&) = default;

  /// As `pipeline::run`.
  template <class Op>
  result<T> run(std::string_view key, Op&& op, const std::stop_token& stop = {}) const {
    require_key(key);
    return block(key, op, stop);
  }

  template <detail::not_a_key Op>
  result<T> run(Op&& op, const std::stop_token& stop = {}) const {
    return block({}, op, stop);
  }

  template <class Op, detail::is_call_options Options = call_options>
  result<T> run(std::string_view key, Op&& op, const Options& options) const {
    require_key(key);
    return block(key, op, options);
  }

  template <detail::not_a_key Op, detail::is_call_options Options = call_options>
  result<T> run(Op&& op, const Options& options) const {
    return block({}, op, options);
  }

  /// As `pipeline::async_run`: `rest` is a stop token or `call_options`, a completion token, or
  /// both.
  template <class Op, class... Rest>
    requires(!detail::are_misplaced<std::string_view, Op, Rest...>)
  auto async_run(std::string_view key, Op&& op, Rest&&... rest) const {
    require_key(key);
    return start(key, std::forward<Op>(op), std::forward<Rest>(rest)...);
  }

  template <detail::not_a_key Op, class... Rest>
    requires(!detail::are_misplaced<Op, Rest...>)
  auto async_run(Op&& op, Rest&&... rest) const {
    return start({}, std::forward<Op>(op), std::forward<Rest>(rest)...);
  }

  /// As `pipeline::as_task`.
  template <class Op, detail::is_call_options... Options>
  task<result<T>> as_task(std::string_view key, Op&& op, Options&&... options) const {
    require_key(key);
    return defer<true>(key, std::forward<Op>(op), std::forward<Options>(options)...);
  }

  template <detail::not_a_key Op, detail::is_call_options... Options>
  task<result<T>> as_task(Op&& op, Options&&... options) const {
    return defer<true>({}, std::forward<Op>(op), std::forward<Options>(options)...);
  }

  // These give the one error of a call with a wrong key, or with a policy's options.

  template <class... Args>
    requires detail::are_misplaced<Args...>
  auto run(Args&&...) const {
    return detail::refusal<Args...>().await_resume();
  }

  template <class... Args>
    requires detail::are_misplaced<Args...>
  auto async_run(Args&&... args) const {
    using calls = detail::async_calls<decltype(detail::refusal<Args...>())>;
    return calls::refuse(std::forward<Args>(args)...);
  }

  template <class... Args>
    requires detail::are_misplaced<Args...>
  auto as_task(Args&&...) const {
    return detail::refusal<Args...>();
  }

  // As the pipeline's own. They give a `result` whatever the store is.

  result<bool> invalidate(std::string_view key) const { return erased_->invalidate(key); }
  result<void> invalidate_tag(std::string_view name) const { return erased_->invalidate_tag(name); }

  result<void> put(std::string_view key, stored_t<T> value, const value_terms& terms = {}) const {
    return erased_->put(key, std::move(value), terms);
  }

  void read_gauges(const gauge_reader& read) const { erased_->read_gauges(read); }

 private:
  template <class Op>
  using mistake_in = detail::first_mistake<
      detail::operation_mistake<Op>,
      mistake::when<!std::same_as<detail::value_of_t<Op>, T>, mistake::other_value<Op, T>>>;

  template <class Op>
  void check(std::string_view key) const {
    if (erased_->needs_key && key.empty()) {
      detail::refuse("the key", "given to a pipeline with cache, dedupe or another keyed policy",
                     "missing");
    }
    detail::require_stoppable<Op>(erased_->has_deadline);
  }

  template <class Op, class Extra>
  result<T> block(std::string_view key, Op& op, const Extra& extra) const {
    using lent = detail::lent_t<Op>;
    if constexpr (mistake::report<mistake_in<lent>>) {
      check<lent>(key);
      if constexpr (detail::is_call_options<Extra>)
        detail::require_stoppable<lent>(extra.within != forever);
      std::conditional_t<std::same_as<lent, Op>, Op&, lent> callee = op;
      return erased_->run(key, detail::operation_ref<T>(callee), extra);
    } else {
      return {};
    }
  }

  // In the rest, `Options` is a `call_options` or nothing.

  template <bool is_awaited, class Op, class... Options>
  task<result<T>> defer(std::string_view key, Op&& op, Options&&... options) const {
    using kept = std::decay_t<Op>;
    using found = detail::first_mistake<mistake_in<kept>, detail::passing_mistake<Op, is_awaited>,
                                        detail::temporary_mistake<Options, is_awaited>...>;
    if constexpr (mistake::report<found>) {
      check<kept>(key);
      (detail::require_stoppable<kept>(options.within != forever), ...);
      return detail::as_step(lazily(erased_, std::string(key), kept(std::forward<Op>(op)),
                                    std::forward<Options>(options)...));
    } else {
      std::terminate();
    }
  }

  template <class Op, class... Options>
  static task<result<T>> lazily(erased_ptr erased, std::string key, Op op, Options... options) {
    co_return co_await erased->call(key, detail::operation_ref<T>(op), options...);
  }

  template <class Op, class... Rest>
  auto start(std::string_view key, Op&& op, Rest&&... rest) const {
    using calls = detail::async_calls<task<result<T>>>;
    if constexpr (mistake::report<mistake::when<!calls::is_there, mistake::asio_left_out<Op>>>) {
      constexpr bool is_awaited = calls::template is_awaited<Rest...>;
      return calls::start(defer<is_awaited>(key, std::forward<Op>(op)),
                          std::forward<Rest>(rest)...);
    } else {
      return defer<false>(key, std::forward<Op>(op));
    }
  }

  template <class Op, detail::is_call_options Options, class... Token>
  auto start(std::string_view key, Op&& op, Options&& options, Token&&... token) const {
    using calls = detail::async_calls<task<result<T>>>;
    if constexpr (mistake::report<mistake::when<!calls::is_there, mistake::asio_left_out<Op>>>) {
      constexpr bool is_awaited = calls::template is_awaited<Token...>;
      std::stop_token stop = options.stop;
      return calls::start(
          defer<is_awaited>(key, std::forward<Op>(op), std::forward<Options>(options)),
          std::move(stop), std::forward<Token>(token)...);
    } else {
      return defer<false>(key, std::forward<Op>(op));
    }
  }

  erased_ptr erased_;
};

}  // namespace holdfast

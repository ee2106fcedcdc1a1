// Policies, named in a type, checked by the compiler and composed around an operation.
#pragma once

#include <holdfast/make_key.hpp>
#include <holdfast/pipeline/builder.hpp>
#include <holdfast/pipeline/erased.hpp>
#include <holdfast/pipeline/keyed_calls.hpp>

#include <boost/mp11/algorithm.hpp>

namespace holdfast {

/// The first policy is the outermost. Thread-safe, and a cheap handle: copies share state.
/// The handle must outlive the calls made through it.
template <class... Policies>
class pipeline : public detail::keyed_calls<detail::chain_for<Policies...>> {
  using store_type = detail::store_among<Policies...>;
  using chain = detail::chain_for<Policies...>;
  using default_token = asio::use_awaitable_t<>;
  using detail::keyed_calls<chain>::chain_;

  static constexpr bool is_valid = detail::are_valid<Policies...>;

 public:
  /// Takes, in any order, each policy's options or a policy to copy, a `std::shared_ptr` to the
  /// store, an `environment`, and a section of the `settings`. Throws `std::invalid_argument` for a
  /// bad option.
  template <class... Args>
    requires(!std::derived_from<Args, pipeline> && ...)
  explicit(sizeof...(Args) == 1) pipeline(const Args&... args)
      : detail::keyed_calls<chain>(detail::builder<Policies...>::build(args...)) {}

  // With no move operations, a handle that was moved from still works.
  pipeline(const pipeline&) = default;
  pipeline& operator=(const pipeline&) = default;

  /// A handle that shares this one's store, runs and policies, except that those whose options are
  /// given are made anew.
  template <class... Args>
  detail::made_from<pipeline, Args...> with(Args&&... args) const {
    using found =
        typename detail::constructor_of<store_type,
                                        Policies...>::template given<std::remove_cvref_t<Args>...>;
    [[maybe_unused]] const std::tuple<detail::single_owner<std::remove_cvref_t<Args>>...> owners(
        args...);
    pipeline changed = *this;
    if constexpr (is_valid && mistake::report<typename found::as_changes>) {
      changed.chain_ =
          std::make_shared<chain>(*chain_, std::index_sequence_for<Policies...>(), args...);
    }
    return changed;
  }

  /// Replaces those policies' options for every copy of this handle, from any thread. The policies
  /// keep their state, and calls that have begun keep their options. Throws `std::invalid_argument`
  /// for a bad option, and has then changed nothing.
  template <class... Options>
  void update(const Options&... options) const {
    using found =
        typename detail::constructor_of<store_type, Policies...>::template given<Options...>;
    if constexpr (is_valid && mistake::report<typename found::as_updates>) {
      detail::update_policies(*chain_, options...);
    }
  }

  /// The options in force, as TOML that `settings` can load. They are under `section`, or else
  /// under the one that the pipeline was built from, if any.
  std::string describe(std::optional<std::string_view> section = {}) const {
    return detail::describe_policies(*chain_, section.value_or(chain_->section()));
  }

  /// Those of its policies and its store.
  void read_gauges(const gauge_reader& read) const { detail::read_gauges(*chain_, read); }

  /// One of its policies: to read a breaker's state, say.
  template <class Policy>
    requires detail::among<Policy, Policies...>
  Policy& get() const noexcept {
    return chain_->template at<boost::mp11::mp_find<pipeline, Policy>::value>();
  }

  /// Blocks until the call has ended. Never call it on a thread that runs an event loop.
  template <class Op>
  detail::result_of_t<Op> run(std::string_view key, Op&& op,
                              const std::stop_token& stop = {}) const {
    require_key(key);
    return block<true>(key, op, stop);
  }

  template <detail::not_a_key Op>
  detail::result_of_t<Op> run(Op&& op, const std::stop_token& stop = {}) const {
    return block<false>({}, op, stop);
  }

  template <class Op, detail::is_call_options Options = call_options>
  detail::result_of_t<Op> run(std::string_view key, Op&& op, const Options& options) const {
    require_key(key);
    return block<true>(key, op, options);
  }

  template <detail::not_a_key Op, detail::is_call_options Options = call_options>
  detail::result_of_t<Op> run(Op&& op, const Options& options) const {
    return block<false>({}, op, options);
  }

  /// An Asio operation with the signature `void(result<T>)`, on the token's executor.
  /// It obeys `stop`, and terminal or partial per-operation cancellation.
  template <class Op, class Token = default_token>
    requires(!detail::are_misplaced<std::string_view, Op, Token>)
  auto async_run(std::string_view key, Op&& op, std::stop_token stop, Token&& token = {}) const& {
    require_key(key);
    return start<true>(key, std::forward<Op>(op), std::move(stop), std::forward<Token>(token));
  }

  template <class Op, detail::not_a_call_extra Token = default_token>
    requires(!detail::are_misplaced<std::string_view, Op, Token>)
  auto async_run(std::string_view key, Op&& op, Token&& token = {}) const& {
    return async_run(key, std::forward<Op>(op), std::stop_token(), std::forward<Token>(token));
  }

  template <detail::not_a_key Op, class Token = default_token>
    requires(!detail::are_misplaced<Op, Token>)
  auto async_run(Op&& op, std::stop_token stop, Token&& token = {}) const& {
    return start<false>({}, std::forward<Op>(op), std::move(stop), std::forward<Token>(token));
  }

  template <detail::not_a_key Op, detail::not_a_call_extra Token = default_token>
    requires(!detail::are_misplaced<Op, Token>)
  auto async_run(Op&& op, Token&& token = {}) const& {
    return async_run(std::forward<Op>(op), std::stop_token(), std::forward<Token>(token));
  }

  template <class Op, detail::is_call_options Options, class Token = default_token>
    requires(!detail::are_misplaced<std::string_view, Op, Token>)
  auto async_run(std::string_view key, Op&& op, Options&& options, Token&& token = {}) const& {
    require_key(key);
    return start<true>(key, std::forward<Op>(op), options.stop, std::forward<Token>(token),
                       std::forward<Options>(options));
  }

  template <detail::not_a_key Op, detail::is_call_options Options, class Token = default_token>
    requires(!detail::are_misplaced<Op, Token>)
  auto async_run(Op&& op, Options&& options, Token&& token = {}) const& {
    return start<false>({}, std::forward<Op>(op), options.stop, std::forward<Token>(token),
                        std::forward<Options>(options));
  }

  /// A `task<result<T>>`, which has the stop requests and deadline of the task that awaits it.
  template <class Op, detail::is_call_options... Options>
  auto as_task(std::string_view key, Op&& op, Options&&... options) const& {
    require_key(key);
    return defer<true, true>(key, std::forward<Op>(op), std::forward<Options>(options)...);
  }

  template <detail::not_a_key Op, detail::is_call_options... Options>
  auto as_task(Op&& op, Options&&... options) const& {
    return defer<false, true>({}, std::forward<Op>(op), std::forward<Options>(options)...);
  }

  // These give the one error of a call with a wrong key, or with a policy's options.

  template <class... Args>
    requires detail::are_misplaced<Args...>
  auto run(Args&&...) const {
    return detail::refusal<Args...>().await_resume();
  }

  template <class... Args>
    requires detail::are_misplaced<Args...>
  auto async_run(Args&&... args) const& {
    using calls = detail::async_calls<decltype(detail::refusal<Args...>())>;
    return calls::refuse(std::forward<Args>(args)...);
  }

  template <class... Args>
    requires detail::are_misplaced<Args...>
  auto as_task(Args&&...) const& {
    return detail::refusal<Args...>();
  }

  // The same on a temporary handle. One that is const is `made_from` temporary options.

  template <class... Args>
    requires detail::destroys_awaited_temporaries_twice
  auto async_run(Args&&... args) && {
    return async_run(std::forward<Args>(args)...);
  }

  template <class... Args>
    requires detail::destroys_awaited_temporaries_twice
  auto as_task(Args&&... args) && {
    return as_task(std::forward<Args>(args)...);
  }

  template <class... Args>
    requires detail::destroys_awaited_temporaries_twice
  auto async_run(Args&&... args) const&& {
    refuse_if_awaited<decltype(async_run(std::forward<Args>(args)...))>();
    return async_run(std::forward<Args>(args)...);
  }

  template <class... Args>
    requires detail::destroys_awaited_temporaries_twice
  auto as_task(Args&&... args) const&& {
    refuse_if_awaited<decltype(as_task(std::forward<Args>(args)...))>();
    return as_task(std::forward<Args>(args)...);
  }

  std::shared_ptr<store_type> store() const noexcept
    requires(detail::has_store<Policies> || ...)
  {
    if constexpr (is_valid) return chain_->keys().store();
    return nullptr;
  }

 private:
  template <class T>
  friend class any_pipeline;

  template <class T>
  std::shared_ptr<const detail::erased_pipeline<T>> erased() const {
    if constexpr (mistake::report<detail::call_mistake<chain, task<T> (*)(), true>>) {
      return std::make_shared<detail::erased_chain<T, chain>>(chain_);
    }
    return nullptr;
  }

  template <class Initiated>
  static void refuse_if_awaited() noexcept {
    static_cast<void>(mistake::report<mistake::when<detail::is_for_co_await<Initiated>,
                                                    mistake::awaited_temporary<pipeline>>>);
  }

  template <bool is_keyed, class Op, detail::call_extra Extra>
  detail::result_of_t<Op> block(std::string_view key, Op& op, const Extra& extra) const {
    if constexpr (mistake::report<detail::call_mistake<chain, detail::lent_t<Op>, is_keyed>>) {
      if constexpr (detail::is_call_options<Extra>) {
        detail::require_stoppable<detail::lent_t<Op>>(extra.within != forever);
      }
      return detail::blocking_call(*chain_, key, op, extra);
    } else {
      return {};
    }
  }

  // In the rest, `Options` is a `call_options` or nothing.

  template <bool is_keyed, bool is_awaited, class Op, class... Options>
  static constexpr bool may_defer =
      mistake::report<detail::first_mistake<detail::call_mistake<chain, std::decay_t<Op>, is_keyed>,
                                            detail::passing_mistake<Op, is_awaited>,
                                            detail::temporary_mistake<Options, is_awaited>...>>;

  template <bool is_keyed, bool is_awaited, class Op, class... Options>
  task<result<detail::value_of_t<std::decay_t<Op>>>> defer(std::string_view key, Op&& op,
                                                           Options&&... options) const {
    if constexpr (may_defer<is_keyed, is_awaited, Op, Options...>) {
      (detail::require_stoppable<std::decay_t<Op>>(options.within != forever), ...);
      return detail::lazy_call(chain_, key, std::decay_t<Op>(std::forward<Op>(op)),
                               std::forward<Options>(options)...);
    } else {
      std::terminate();
    }
  }

  template <bool is_keyed, class Op, class Token, class... Options>
  auto start(std::string_view key, Op&& op, std::stop_token stop, Token&& token,
             Options&&... options) const {
    using kept = std::decay_t<Op>;
    constexpr bool is_awaited = detail::is_awaited_with<Token, detail::value_of_t<kept>>;
    if constexpr (detail::awaits_by_default<Token> &&
                  may_defer<is_keyed, is_awaited, Op, Options...>) {
      using given = std::conditional_t<sizeof...(Options) == 0, detail::no_options, call_options>;
      using call = detail::awaited_call_of<chain, kept, given>;
      (detail::require_stoppable<kept>(options.within != forever), ...);
      return call::run(std::make_unique<call>(chain_, key, std::forward<Op>(op),
                                              std::forward<Options>(options)...),
                       std::move(stop));
    } else {
      return detail::initiate<detail::as_result>(
          defer<is_keyed, is_awaited>(key, std::forward<Op>(op), std::forward<Options>(options)...),
          std::move(stop), std::forward<Token>(token));
    }
  }
};

}  // namespace holdfast

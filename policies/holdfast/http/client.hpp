// Sends requests through a pipeline, and tells its policies what HTTP allows them to do.
#pragma once

#include <holdfast/http/sharing.hpp>

namespace holdfast::http {

/// Thread-safe, and a cheap handle: copies share their policies and connections.
template <class... Policies>
class basic_client : pipeline<Policies...> {
  using base = pipeline<Policies...>;
  using default_token = asio::use_awaitable_t<>;

 public:
  /// Takes what a pipeline does, and `client_options`. A timeout, `retry`, `bulkhead` or `observe`
  /// with no options gets those of `client`. A breaker, a bulkhead or an adaptive limit with no
  /// partition function is one for each origin, or inside `balance` for each replica.
  template <class... Args>
    requires(!std::derived_from<Args, basic_client> && ...)
  explicit(sizeof...(Args) == 1) basic_client(const Args&... args)
      : base(std::apply(
            [](const auto&... all) { return base(detail::completed<is_balanced>(all)...); },
            std::tuple_cat(detail::unless_client_options(args)...,
                           detail::missing_options<Policies, Args...>()...))),
        state_(std::make_shared<detail::client_state>(detail::given_among<client_options>(args...),
                                                      detail::given_among<environment>(args...),
                                                      shape)) {
    constexpr bool is_twice = (0 + ... + int{std::same_as<Args, client_options>}) > 1;
    static_cast<void>(
        mistake::report<mistake::when<is_twice, mistake::argument_repeated<client_options>>>);
  }

  // With no move operations, a handle that was moved from still works.
  basic_client(const basic_client&) = default;
  basic_client& operator=(const basic_client&) = default;

  using base::async_clear;
  using base::clear;
  using base::describe;
  using base::get;
  using base::read_gauges;
  using base::store;
  using base::update;

  /// As a pipeline's. It shares the connections too.
  template <class... Args>
  basic_client with(const Args&... args) const {
    basic_client changed = *this;
    static_cast<base&>(changed) = base::with(detail::completed<is_balanced>(args)...);
    return changed;
  }

  // In the rest, `Extra` is `call_options` or a `std::stop_token`.

  /// Blocks until the call has ended. Never call it on a thread that runs an event loop.
  template <holdfast::detail::call_extra Extra = call_options>
  result<response> send(request asked, const Extra& extra = {}) const {
    return sync_wait(start(std::move(asked), extra, true), holdfast::detail::stop_in(extra));
  }

  template <holdfast::detail::call_extra Extra = call_options>
  result<response> get(std::string_view url, const Extra& extra = {}) const {
    return send({.url = std::string(url)}, extra);
  }

  /// An Asio operation with the signature `void(result<response>)`, as a pipeline's `async_run`.
  template <std::convertible_to<request> Request = request,
            holdfast::detail::call_extra Extra = call_options, class Token = default_token>
  auto async_send(Request&& asked, Extra&& extra, Token&& token = {}) const {
    refuse_temporaries<holdfast::detail::is_awaited_with<Token, response>, Request, Extra>();
    return holdfast::detail::initiate<holdfast::detail::as_result>(
        start(std::forward<Request>(asked), extra, false), holdfast::detail::stop_in(extra),
        std::forward<Token>(token));
  }

  template <std::convertible_to<request> Request = request,
            holdfast::detail::not_a_call_extra Token = default_token>
  auto async_send(Request&& asked, Token&& token = {}) const {
    return async_send(std::forward<Request>(asked), std::stop_token(), std::forward<Token>(token));
  }

  /// `async_send` for a GET.
  template <class... Rest>
  auto async_get(std::string_view url, Rest&&... rest) const {
    const request asked{.url = std::string(url)};
    return async_send(asked, std::forward<Rest>(rest)...);
  }

  /// It has the stop requests and the deadline of the task that awaits it.
  template <std::convertible_to<request> Request = request,
            holdfast::detail::call_extra Extra = std::stop_token>
  task<result<response>> as_task(Request&& asked, Extra&& extra = {}) const {
    refuse_temporaries<true, Request, Extra>();
    return start(std::forward<Request>(asked), extra, false);
  }

  /// Removes what is cached of that URL, for every user and variant. It blocks on an async store.
  result<void> invalidate(std::string_view url) const
    requires(holdfast::detail::has_store<Policies> || ...)
  {
    call_options unused;
    const detail::exchange call(state_, {.url = std::string(url)}, unused);
    if (call.refusal) return *call.refusal;
    return sync_wait(detail::forget(policies(), state_, call.where, state_->env));
  }

 private:
  template <class Policy>
  static constexpr bool shares =
      holdfast::detail::shares_runs<Policy> || holdfast::detail::has_store<Policy>;

  static constexpr bool is_balanced = (detail::has_role<Policies, roles::balance> || ...);
  static constexpr detail::client_shape shape{is_balanced, (shares<Policies> || ...),
                                              detail::has_tags<base>};

  /// A user's own policy that shares runs may not know of `unshared`.
  static constexpr bool shares_by_key_alone =
      ((shares<Policies> && !detail::has_role<Policies, roles::cache> &&
        !detail::has_role<Policies, roles::dedupe>) ||
       ...);

  const base& policies() const noexcept { return *this; }

  template <bool is_awaited, class... Arguments>
  static void refuse_temporaries() noexcept {
    using found = holdfast::detail::first_mistake<
        mistake::when<is_awaited && holdfast::detail::risky_aggregate<Arguments>,
                      mistake::awaited_temporary<Arguments>>...>;
    static_cast<void>(mistake::report<found>);
  }

  task<result<response>> start(request asked, const std::stop_token& stop, bool may_block) const {
    return start(std::move(asked), call_options{.stop = stop}, may_block);
  }

  task<result<response>> start(request asked, call_options options, bool may_block) const {
    auto call = std::make_shared<detail::exchange>(state_, std::move(asked), options);
    call->may_block = may_block;
    if (shares_by_key_alone && !call->is_shared())
      call->key.append(" ").append(std::to_string(call_marks::unique()));
    if constexpr (shape.shares_answers) {
      return holdfast::detail::as_step(
          detail::send_shared(policies(), std::move(call), std::move(options)));
    } else {
      const detail::attempt_operation op(call, 0);
      return policies().as_task(call->key, op, options);
    }
  }

  std::shared_ptr<detail::client_state> state_;
};

/// 30 s in all, for three attempts of 10 s with jitter, and a retry budget, a breaker and a
/// bulkhead for each origin. `retry_options` with no budget get one.
class client
    : public basic_client<observe, total_timeout, retry<>, circuit_breaker, bulkhead, timeout> {
 public:
  template <class... Args>
    requires(!std::derived_from<Args, basic_client> && ...)
  explicit(sizeof...(Args) == 1) client(const Args&... args)
      : basic_client(detail::with_budget(args)...) {}

  client(const basic_client& other) : basic_client(other) {}

  template <class... Args>
  client with(const Args&... args) const {
    return basic_client::with(detail::with_budget(args)...);
  }
};

}  // namespace holdfast::http

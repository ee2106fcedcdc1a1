// An HTTP client on libcurl, behind any policies. Needs holdfast-http. See docs/http.md.
#pragma once

#include <holdfast/async_call.hpp>
#include <holdfast/http/client_policies.hpp>
#include <holdfast/http_message.hpp>
#include <holdfast/trace_context.hpp>

namespace holdfast::http {

/// It gives a `response` or a `result<response>`, and may be a coroutine.
template <class Answer, class Given = std::invoke_result_t<const Answer&, const request&>>
concept answers_requests = std::copy_constructible<Answer> &&
                           (std::convertible_to<Given, result<response>> ||
                            coroutine_of<Given, response> || coroutine_of<Given, result<response>>);

/// Stands in for libcurl and the network, as in a test. Its function is given each request as it
/// would be sent, on the caller's executor, and must not block.
class transport : public std::function<task<result<response>>(const request&)> {
 public:
  transport() = default;

  template <class Answer>
    requires(!std::same_as<Answer, transport>) && answers_requests<Answer>
  transport(Answer answer)
      : function([answer = std::move(answer)](const request& asked) -> task<result<response>> {
          if constexpr (std::convertible_to<decltype(answer(asked)), result<response>>) {
            co_return answer(asked);
          } else {
            co_return co_await answer(asked);
          }
        }) {}
};

struct client_options {
  std::size_t max_body_size = std::size_t{64} * 1024 * 1024;  ///< After decompression.
  int max_redirects = 10;  ///< With zero a redirect is the answer.

  /// The authorities to trust, in place of the system's. If empty, `SSL_CERT_FILE` may name them.
  std::string ca_file{};
  std::string cert_file{};  ///< The client's own certificate, as PEM.
  std::string key_file{};   ///< Its key, unless that is in `cert_file`.

  /// A proxy's URL, or empty for none. Only if it is not set do `https_proxy`, `no_proxy` and their
  /// kin decide.
  std::optional<std::string> proxy{};

  /// More headers that are harmless, besides `Accept`, `User-Agent` and the like. Every other one
  /// keeps cached answers apart, and follows no redirect to another origin.
  std::vector<std::string> neutral_headers{};

  http::transport transport{};

  /// For the look-up, the connection and the TLS handshake together. A host's first address has at
  /// most half of it.
  time_span connect_timeout = std::chrono::seconds(6);
};

/// The calls of a client, which are the same whatever its policies are. In each, `Extra` is
/// `call_options` or a `std::stop_token`.
class client_base {
 public:
  // With no move operations, a handle that was moved from still works.
  client_base(const client_base&) = default;
  client_base& operator=(const client_base&) = default;

  /// Blocks until the call has ended. Never call it on a thread that runs an event loop.
  template <detail::options_or_stop Extra = call_options>
  result<response> send(request asked, const Extra& extra = {}) const {
    return wait(std::move(asked), extra);
  }

  template <detail::options_or_stop Extra = call_options>
  result<response> get(std::string_view url, const Extra& extra = {}) const {
    return wait({.url = std::string(url)}, extra);
  }

  /// An Asio operation with the signature `void(result<response>)`, as a pipeline's `async_run`.
  template <std::convertible_to<request> Request = request,
            detail::options_or_stop Extra = call_options, class Token = asio::use_awaitable_t<>>
  auto async_send(Request&& asked, Extra&& extra, Token&& token = {}) const {
    const call_options& options = options_of(extra);
    const auto initiate = [&] {
      return async_call(start(std::forward<Request>(asked), options, false), options.stop,
                        std::forward<Token>(token));
    };
    require_named_if_awaited<decltype(initiate()), Request, Extra>();
    return initiate();
  }

  template <std::convertible_to<request> Request = request, class Token = asio::use_awaitable_t<>>
    requires(!detail::options_or_stop<Token>)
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
            detail::options_or_stop Extra = std::stop_token>
  task<result<response>> as_task(Request&& asked, Extra&& extra = {}) const {
    require_named_if_awaited<task<result<response>>, Request, Extra>();
    return start(std::forward<Request>(asked), options_of(extra), false);
  }

 protected:
  client_base(detail::erased_policies_ptr policies, const client_options& given, environment env);
  ~client_base() = default;

  result<void> invalidate_url(std::string_view url) const;

  detail::erased_policies_ptr policies_;

 private:
  static call_options options_of(const call_options& given) { return given; }
  static call_options options_of(const std::stop_token& stop) { return {.stop = stop}; }

  /// The one entry of a call. With `may_block` the task will have its thread to itself.
  task<result<response>> start(request asked, call_options options, bool may_block) const;
  result<response> wait(request asked, const call_options& options) const;
  result<response> wait(request asked, const std::stop_token& stop) const;

  std::shared_ptr<detail::client_state> state_;
};

/// Thread-safe, and a cheap handle: copies share their policies and connections.
template <class... Policies>
class basic_client : pipeline<Policies...>, public client_base {
  using base = pipeline<Policies...>;

 public:
  /// Takes what a pipeline does, and `client_options`. A timeout, `retry`, `bulkhead` or `observe`
  /// with no options gets those of `client`. A breaker, a bulkhead or an adaptive limit with no
  /// partition function is one for each origin, or inside `balance` for each replica.
  template <class... Args>
    requires(!std::derived_from<Args, basic_client> && ...)
  explicit(sizeof...(Args) == 1) basic_client(const Args&... args)
      : base(detail::pipeline_for<Policies...>(args...)),
        client_base(detail::erased<Policies...>(*this),
                    detail::given_among<client_options>(args...),
                    detail::given_among<environment>(args...)) {
    static_assert((0 + ... + int{std::same_as<Args, client_options>}) <= 1,
                  "holdfast: this constructor argument is given twice: remove one");
  }

  basic_client(const basic_client&) = default;
  basic_client& operator=(const basic_client&) = default;

  using base::async_clear;
  using base::clear;
  using base::describe;
  using base::get;
  using base::read_gauges;
  using base::store;
  using base::update;
  using client_base::as_task;
  using client_base::get;

  /// As a pipeline's. It shares the connections too.
  template <class... Args>
  basic_client with(const Args&... args) const {
    basic_client changed = *this;
    static_cast<base&>(changed) = base::with(detail::completed<Policies...>(args)...);
    changed.policies_ = detail::erased<Policies...>(changed);
    return changed;
  }

  /// Removes what is cached of that URL, for every user and variant. It blocks on an async store.
  result<void> invalidate(std::string_view url) const
    requires(detail::has_store<Policies> || ...)
  {
    return invalidate_url(url);
  }
};

/// 30 s in all, for three attempts of 10 s with jitter, and a retry budget, a breaker and a
/// bulkhead for each origin. `retry_options` with no budget get one.
class client
    : public basic_client<observe, total_timeout, retry<>, circuit_breaker, bulkhead, timeout> {
 public:
  client();
  explicit client(const client_options& given);
  client(const basic_client& other) : basic_client(other) {}

  template <class... Args>
    requires(!std::derived_from<Args, basic_client> && ...)
  explicit(sizeof...(Args) == 1) client(const Args&... args)
      : basic_client(detail::with_budget(args)...) {}

  template <class... Args>
  client with(const Args&... args) const {
    return basic_client::with(detail::with_budget(args)...);
  }
};

}  // namespace holdfast::http

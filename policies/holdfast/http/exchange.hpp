// One request as its attempts share it: checked once, and with its key.
#pragma once

#include <holdfast/core/call_options.hpp>
#include <holdfast/http/cache_rules.hpp>
#include <holdfast/http/keys.hpp>
#include <holdfast/http/network.hpp>
#include <holdfast/http/request_checks.hpp>

namespace holdfast::http::detail {

/// What matters here of a client's policies.
struct client_shape {
  bool is_balanced;
  bool shares_answers;
};

struct exchange : holdfast::detail::pinned {
  /// It adds to `options` the rules that the policies must keep for this request.
  exchange(std::shared_ptr<network> over, client_shape of, request given, call_options& options)
      : net(std::move(over)), shape(of), asked(std::move(given)), refusal(tidy(asked)) {
    if (!refusal) locate();
    std::string identity;
    if (shape.shares_answers) {
      is_shared = !refusal && is_shareable(asked) && options.values.get<unshared>() == nullptr;
      if (!is_shared) options.values.add(unshared{});
      identity = credentials_in(asked.headers, net->options);
      has_credentials = !identity.empty() || where.has_user();
      identity += lines_named("Host", asked.headers);
    }
    key = refusal ? "invalid" : key_for(asked.method, where, identity);
    if (const auto* const callers = options.values.get<at_most_once>()) {
      once = *callers;
    } else if (!is_idempotent(asked)) {
      options.values.add(once.emplace());
    }
  }

  /// Whether a success makes what is cached of its URL outdated.
  bool changes_resource() const noexcept {
    const std::string& method = asked.method;
    return !refusal && method != "GET" && method != "HEAD" && method != "OPTIONS" &&
           method != "TRACE";
  }

  /// Whether a stored or shared answer is the variant that this request would get.
  bool selects(const response& answer) const {
    return answer.variant().empty() || answer.variant() == variant_for(answer, asked.headers);
  }

  const std::shared_ptr<network> net;
  const client_shape shape;
  request asked;
  std::optional<failure> refusal;  ///< Why it cannot be sent.
  url where;
  std::string key;
  std::optional<at_most_once> once;
  bool is_shared = false;
  bool has_credentials = false;
  bool may_block = false;

  /// For each of its calls through the pipeline, whether an attempt of its own was made.
  std::array<std::atomic<bool>, 3> was_attempted{};

 private:
  // A path alone will do where `balance` supplies the rest.
  void locate() {
    const std::string_view text = trimmed(asked.url);
    result<url> parsed = shape.is_balanced && text.starts_with('/')
                             ? url::parse(std::string("http://replica").append(text))
                             : url::parse(text);
    if (parsed) {
      where = std::move(*parsed);
    } else {
      refusal = parsed.error();
    }
  }
};

}  // namespace holdfast::http::detail

// One request as its attempts share it: checked once, with its key, and what it may have done.
#pragma once

#include <holdfast/call_options.hpp>
#include <holdfast/http/cache_rules.hpp>
#include <holdfast/http/change_log.hpp>
#include <holdfast/http/keys.hpp>
#include <holdfast/http/network.hpp>
#include <holdfast/http/request_checks.hpp>

namespace holdfast::http::detail {

/// What matters here of a client's policies.
struct client_shape {
  bool is_balanced;
  bool shares_answers;
  bool has_tags;
};

/// What the copies of a client share, besides their policies.
struct client_state : holdfast::detail::pinned {
  client_state(const client_options& given, environment on, client_shape of)
      : options(checked(given)),
        env(std::move(on)),
        shape(of),
        identity(of.shares_answers ? identity_of(options) : ""),
        changes(of.shares_answers && !of.has_tags ? std::make_unique<change_log>() : nullptr) {}

  const client_options options;
  const environment env;
  const client_shape shape;
  const std::string identity;
  const std::unique_ptr<change_log> changes;
  network net{options};
};

struct exchange : holdfast::detail::pinned {
  /// It adds to `options` the rules that the policies must keep for this request.
  exchange(std::shared_ptr<client_state> by, request given, call_options& options)
      : client(std::move(by)), asked(std::move(given)), refusal(tidy(asked)) {
    if (!refusal) locate();
    std::string identity;
    if (client->shape.shares_answers) {
      const bool may_share = !refusal && options.values.get<unshared>() == nullptr;
      use = may_share ? cache_use_of(asked) : cache_use::none;
      if (!is_shared()) options.values.add(unshared{});
      if (use == cache_use::refreshes) options.values.add(force_refresh{});
      identity = credentials_in(asked.headers, client->options);
      has_credentials = !identity.empty() || where.has_user();
      identity += lines_named("Host", asked.headers) + client->identity;
    }
    key = refusal ? "invalid" : key_for(asked.method, where, identity);
    if (const auto* const callers = options.values.get<at_most_once>()) {
      once = *callers;
    } else if (!is_idempotent(asked)) {
      options.values.add(once.emplace());
    }
  }

  bool is_shared() const noexcept { return use == cache_use::reads || use == cache_use::refreshes; }

  /// Whether it passes over what is stored, so that its answer outdates that.
  bool has_newest_answer() const noexcept {
    return use == cache_use::outdates || use == cache_use::refreshes;
  }

  /// Whether a stored or shared answer is the variant that this request would get.
  bool selects(const response& answer) const {
    return answer.variant().empty() || variant_in(answer) == variant_for(answer, asked.headers);
  }

  /// For a URL that it may have changed, or of which it has seen a newer answer.
  void note_change(url of) {
    const std::lock_guard lock(mutex_);
    if (std::ranges::count(changed_, of.text(), &url::text) == 0) changed_.push_back(std::move(of));
  }

  std::vector<url> take_changes() {
    const std::lock_guard lock(mutex_);
    return std::exchange(changed_, {});
  }

  const std::shared_ptr<client_state> client;
  request asked;
  std::optional<failure> refusal;  ///< Why it cannot be sent.
  url where;
  std::string key;
  std::optional<at_most_once> once;
  cache_use use = cache_use::none;
  bool has_credentials = false;
  bool may_block = false;

  std::atomic<bool> may_have_arrived{false};
  std::atomic<int> unanswered{0};  ///< Its copies that a server may still be working on.

  /// For each of its calls through the pipeline, whether an attempt of its own was made.
  std::array<std::atomic<bool>, 3> was_attempted{};

 private:
  // A path alone will do where `balance` supplies the rest.
  void locate() {
    const std::string_view text = trimmed(asked.url);
    result<url> parsed = client->shape.is_balanced && text.starts_with('/')
                             ? url::parse(std::string("http://replica").append(text))
                             : url::parse(text);
    if (parsed) {
      where = std::move(*parsed);
    } else {
      refusal = parsed.error();
    }
  }

  std::mutex mutex_;
  std::vector<url> changed_;
};

}  // namespace holdfast::http::detail

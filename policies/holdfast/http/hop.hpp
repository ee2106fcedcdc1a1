// One request to one server: the first of an attempt, or one that follows a redirect.
#pragma once

#include <holdfast/http/request_rules.hpp>
#include <holdfast/http/url.hpp>

#include <algorithm>

namespace holdfast::http::detail {

struct hop {
  bool has_body() const noexcept { return !body.empty() || pieces != nullptr; }
  bool streams_body() const noexcept { return pieces != nullptr || (!body.empty() && *on_upload); }

  std::string shown() const { return where.shown(method); }

  bool is_redirect(const response& answer) const noexcept {
    const int status = answer.status;
    return options->max_redirects != 0 &&
           (status == 301 || status == 302 || status == 303 || status == 307 || status == 308) &&
           !answer.headers["Location"].empty();
  }

  bool needs_only_head(const response& answer) const noexcept {
    return answer.status >= 400 || is_redirect(answer);
  }

  /// Whether the redirect shows where to see the result, and does not ask for the request again.
  bool is_completed_by(int status, const url& next) const {
    if (status == 303) return method != "HEAD";
    return status <= 302 && !is_safe(method) &&
           (method == "POST" || next.without_user() == where.without_user());
  }

  /// Where `answer` sends the request next. Nothing if it is the attempt's last.
  result<std::optional<url>> target_of(const response& answer) {
    if (!is_redirect(answer)) return std::nullopt;
    if (redirects == options->max_redirects)
      return failed(errc::too_many_redirects, shown(),
                    "max_redirects is " + std::to_string(redirects));
    result<url> target = where.follow(answer.headers["Location"]);
    if (!target) {
      return fail(described_error{errc::invalid_url,
                                  shown() + ": redirected to an " + target.error().message()});
    }
    if (is_completed_by(answer.status, *target)) return std::move(*target);

    // A 301 or 302 to another URL leaves open whether the server has acted. So a request that must
    // not be repeated can neither be sent again, nor pass for done.
    const bool is_repeatable = is_safe(method) || (!is_sent_once && method != "PATCH");
    if (answer.status <= 302 && !is_repeatable) return std::nullopt;
    if (is_sent_once) sent_once_to.push_back(where.without_user());
    if (is_sent_once && std::ranges::count(sent_once_to, target->without_user()) != 0)
      return failed(errc::too_many_redirects, shown(), "it would go to one URL twice");
    return std::move(*target);
  }

  /// Becomes the request that a redirect with that status asks for.
  void redirect(int status, url next) {
    ++redirects;
    if (is_completed_by(status, next)) {
      method = "GET";
      body = {};
      pieces = nullptr;
      is_sent_once = false;
      std::erase_if(fields, [](const auto& field) {
        return describes_body(field.first) || is_condition(field.first);
      });
    }
    if (next.origin() != where.origin()) {
      is_at_first_origin = false;
      uses_unix_socket = false;
      std::erase_if(fields, [&](const auto& field) {
        return !may_leave_origin(field.first, *options) || is_among(field.first, added_names);
      });
    }
    where = std::move(next);
  }

  std::shared_ptr<const void> owner;  ///< Of all that the members point to.
  const client_options* options;
  std::string_view method;
  url where;
  headers fields;
  std::string_view body;
  const body_pieces* pieces;  ///< In place of `body`, or null.
  const progress_function* on_upload;
  bool is_sent_once;
  std::atomic<int>* unanswered;  ///< The request's copies that a server may still be working on.
  bool reads_stream;             ///< The body of a success is left unread.
  bool uses_unix_socket;
  bool is_at_first_origin;
  std::vector<std::string> added_names;  ///< Of the fields that the client has for that origin.
  int redirects = 0;
  std::vector<std::string> sent_once_to{};
};

}  // namespace holdfast::http::detail

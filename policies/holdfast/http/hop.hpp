// One request to one server: the first of an attempt, or one that follows a redirect.
#pragma once

#include <holdfast/http/header_rules.hpp>
#include <holdfast/http/url.hpp>

#include <atomic>

namespace holdfast::http::detail {

inline bool is_safe(std::string_view method) noexcept {
  return method == "GET" || method == "HEAD" || method == "OPTIONS" || method == "TRACE";
}

struct hop {
  std::string shown() const { return where.shown(method); }

  /// As its server would see it.
  request as_request() const {
    request asked{std::string(method), where.text(), fields, std::string(body)};
    std::erase_if(asked.headers, [](const auto& field) { return is_for_proxy(field.first); });
    return asked;
  }

  bool is_redirect(const response& answer) const noexcept {
    const int status = answer.status;
    return may_redirect &&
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

  /// A 301 or 302 to another URL leaves open whether the server has acted. So a request that must
  /// not be repeated can neither be sent again, nor pass for done.
  bool can_follow(int status, const url& next) const {
    const bool is_repeatable = is_safe(method) || (!is_sent_once && method != "PATCH");
    return status > 302 || is_repeatable || is_completed_by(status, next);
  }

  /// Becomes the request that a redirect with that status asks for.
  void redirect(int status, url next, const client_options& given) {
    if (is_completed_by(status, next)) {
      method = "GET";
      body = {};
      is_sent_once = false;
      std::erase_if(fields, [](const auto& field) {
        return describes_body(field.first) || is_condition(field.first);
      });
    }
    if (next.origin() != where.origin()) {
      is_at_first_origin = false;
      std::erase_if(fields,
                    [&](const auto& field) { return !may_leave_origin(field.first, given); });
    }
    where = std::move(next);
  }

  std::string_view method;
  url where;
  headers fields;
  std::string_view body;
  bool is_sent_once;
  bool may_redirect;

  /// Counts the request's copies that a server may still be working on.
  std::atomic<int>* unanswered;

  bool is_at_first_origin = true;
};

}  // namespace holdfast::http::detail

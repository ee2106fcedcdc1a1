// One request to one server: the first of an attempt, or one that follows a redirect.
#pragma once

#include <holdfast/http/options.hpp>
#include <holdfast/http/url.hpp>

namespace holdfast::http::detail {

struct hop {
  std::string shown() const { return where.shown(method); }

  request as_request() const {
    return {std::string(method), where.text(), fields, std::string(body)};
  }

  static bool is_redirect(const response& answer) noexcept {
    const int status = answer.status;
    return (status == 301 || status == 302 || status == 303 || status == 307 || status == 308) &&
           !answer.headers["Location"].empty();
  }

  /// Becomes the request that a redirect with that status asks for.
  void redirect(int status, url next, const client_options& given) {
    if (status == 303 ? method != "HEAD" : status <= 302 && method == "POST") {
      method = "GET";
      body = {};
      is_sent_once = false;
      for (const char* name : {"Content-Type", "Content-Encoding", "Content-Language"})
        fields.erase(name);
    }
    if (next.origin() != where.origin()) {
      fields.erase("Host");
      for (const std::string& name : given.credential_headers) fields.erase(name);
    }
    where = std::move(next);
  }

  std::string_view method;
  url where;
  headers fields;
  std::string_view body;
  bool is_sent_once;
};

}  // namespace holdfast::http::detail

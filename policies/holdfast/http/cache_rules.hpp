// What RFC 9111 lets a cache do with a request and its response.
#pragma once

#include <holdfast/http/times.hpp>
#include <holdfast/kit/cached_values.hpp>

namespace holdfast::http::detail {

/// Those of `Cache-Control`. Of several ages the least counts, and one that is no number is zero.
struct directives {
  explicit directives(const headers& fields) {
    const std::vector<std::string_view> items = fields.items("Cache-Control");
    no_cache = items.empty() && same_name(fields["Pragma"], "no-cache");
    for (std::string_view rest : items) {
      // Some servers write semicolons, and their `no-store` must not be lost for that.
      for (std::size_t end = 0; end != std::string_view::npos; rest.remove_prefix(end + 1)) {
        end = rest.find(';');
        add(rest.substr(0, end));
      }
    }
  }

  void add(std::string_view item) {
    const std::size_t equals = std::min(item.find('='), item.size());
    const auto is = [&](const char* name) {
      return same_name(trimmed(item.substr(0, equals)), name);
    };
    no_store = no_store || is("no-store");
    no_cache = no_cache || is("no-cache");
    is_private = is_private || is("private");
    is_public = is_public || is("public");
    must_revalidate =
        must_revalidate || is("must-revalidate") || is("proxy-revalidate") || is("s-maxage");
    if (!is("max-age") && !is("s-maxage")) return;
    const time_span age = seconds_in(trimmed(item.substr(equals), "= \t\"")).value_or(time_span());
    max_age = std::min(age, max_age.value_or(forever));
  }

  /// Whether each use needs a request to the server.
  bool is_never_fresh() const noexcept { return no_cache || max_age == time_span(); }

  bool no_store = false;
  bool no_cache = false;
  bool is_private = false;
  bool is_public = false;
  bool must_revalidate = false;
  std::optional<time_span> max_age;
};

/// Whether it may be given the answer to another request, and give its own to others.
inline bool is_shareable(const request& asked) {
  if ((asked.method != "GET" && asked.method != "HEAD") || !asked.body.empty()) return false;
  for (const char* name : {"Range", "If-Match", "If-None-Match", "If-Modified-Since",
                           "If-Unmodified-Since", "If-Range"}) {
    if (asked.headers.contains(name)) return false;
  }
  const directives said(asked.headers);
  return !said.no_store && !said.is_never_fresh();
}

/// Whether it is for nobody but the request that it answers. A `private` one may go to requests
/// with the same credentials, as no others have its key.
inline bool is_personal(const response& answer, bool has_credentials) {
  const directives said(answer.headers);
  return said.no_store || (said.is_private && !has_credentials) ||
         (answer.headers.contains("Set-Cookie") && !said.is_public) ||
         std::ranges::count(answer.headers.items("Vary"), std::string_view("*")) != 0;
}

/// How much longer it is fresh: `forever` if it leaves that to the cache.
inline time_span freshness_of(const response& answer, const environment& env) {
  const directives said(answer.headers);
  if (said.no_cache) return {};
  std::optional<time_span> life = said.max_age;
  if (const auto expires = answer.headers.get("Expires"); expires && !life)
    life = time_until(*expires, answer, env).value_or(time_span());
  if (life) {
    const time_span age = seconds_in(answer.headers["Age"]).value_or(time_span());
    return *life > age ? time_span(*life - age) : time_span();
  }
  // Which failures are kept is up to `failure_ttl`.
  const int status = answer.status;
  const bool is_lasting = status == 200 || status == 203 || status == 204 || status == 300 ||
                          status == 301 || status == 308 || status >= 400;
  return is_lasting ? forever : time_span();
}

/// The field that asks whether it has changed. Nothing if it has no validator.
inline std::optional<headers::value_type> condition_for(const response& stored) {
  if (const auto tag = stored.headers.get("ETag"))
    return headers::value_type("If-None-Match", *tag);
  if (const auto date = stored.headers.get("Last-Modified"))
    return headers::value_type("If-Modified-Since", *date);
  return std::nullopt;
}

/// `stored`, with the newer fields of a 304.
inline response renewed(response stored, response confirmation) {
  confirmation.headers.erase("Content-Length");
  confirmation.headers.erase("Content-Encoding");
  stored.headers.erase("Age");
  stored.headers.erase("Set-Cookie");
  for (const auto& field : confirmation.headers) stored.headers.erase(field.first);
  for (auto& field : confirmation.headers) stored.headers.push_back(std::move(field));
  return stored;
}

}  // namespace holdfast::http::detail

template <>
struct holdfast::stale_rule<holdfast::http::response> {
  static bool allows(const http::response& stored) {
    const http::detail::directives said(stored.headers);
    return !said.no_cache && !said.must_revalidate;
  }
};

// The key of a request, which observers and stores may see: what is secret is only in a digest.
#pragma once

#include <holdfast/http/options.hpp>
#include <holdfast/http/url.hpp>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/uuid_io.hpp>

namespace holdfast::http {

/// A `partition` function: the scheme, host and port in a client's key, as in
/// `https://example.org`.
inline std::string origin_of(std::string_view key) {
  key.remove_prefix(key.find(' ') + 1);
  const std::size_t host = key.find("://");
  return std::string(host == std::string_view::npos ? "" : key.substr(0, key.find('/', host + 3)));
}

namespace detail {

/// A cryptographic one, so that nobody can make up a request that has another's key.
inline std::string digest_of(std::string_view text) {
  const boost::uuids::name_generator_sha1 hash(boost::uuids::uuid{});
  return boost::uuids::to_string(hash(text.data(), text.size()));
}

/// The fields of that name, one to a line.
inline std::string lines_named(std::string_view name, const headers& fields) {
  std::string lines;
  for (const auto& [field, value] : fields) {
    if (same_name(field, name)) lines.append("\n").append(name).append(":").append(value);
  }
  return lines;
}

inline std::string credentials_in(const headers& fields, const client_options& given) {
  std::string lines;
  for (const std::string& name : given.credential_headers) lines += lines_named(name, fields);
  return lines;
}

/// `identity` is whatever else keeps answers apart.
inline std::string key_for(std::string_view method, const url& where, const std::string& identity) {
  std::string key = where.shown(method);
  if (where.is_shown_whole() && identity.empty()) return key;
  return key.append(" ").append(digest_of(where.text() + identity));
}

/// What every answer from that URL is tagged with, whoever has asked.
inline std::string tag_for(const url& where) { return "http " + digest_of(where.without_user()); }

/// Empty if the answer has no `Vary`.
inline std::string variant_for(const response& answer, const headers& asked) {
  const std::vector<std::string_view> names = answer.headers.items("Vary");
  std::string lines;
  for (const std::string_view name : names) lines.append(name).append(lines_named(name, asked));
  return names.empty() ? std::string() : digest_of(lines);
}

}  // namespace detail
}  // namespace holdfast::http

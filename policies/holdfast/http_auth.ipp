#pragma once

#include <holdfast/http/oauth2_source.hpp>
#include <holdfast/http/token_keeper.hpp>
#include <holdfast/owned.hpp>

#include <boost/uuid/random_generator.hpp>

namespace holdfast::http {
namespace detail {

result<token> as_token(result<std::string> given) {
  if (!given) return given.error();
  return token{.value = std::move(*given)};
}

/// Nothing shows whose tokens a function gives, so it shares its answers with no other.
template <class Operation>
auth renewed_by(Operation get) {
  const std::string identity = to_string(boost::uuids::random_generator()());
  const pipeline<timeout> limited{timeout_options{.after = token_keeper::max_renewal_time}};
  return auth(std::make_shared<token_keeper>(
      identity, [limited, get](const client_options&) { return limited.as_task(get); }));
}

auth bearer_from_function(std::function<result<token>()> get) {
  return renewed_by(owned([](const auto& function) { return function(); }, std::move(get)));
}

auth bearer_from_task(std::function<task<result<token>>()> get) {
  return renewed_by(std::move(get));
}

}  // namespace detail

auth basic_auth(std::string_view user, std::string_view password) {
  if (user.find(':') != std::string_view::npos)
    throw std::invalid_argument("holdfast: the user of http::basic_auth must have no colon");
  return auth(std::make_shared<detail::token_keeper>(
      detail::basic_field(detail::without_line_end(user), detail::without_line_end(password))));
}

auth bearer(std::string_view fixed_token) {
  const std::optional<std::string> field = detail::bearer_field(fixed_token);
  if (!field) {
    throw std::invalid_argument(
        "holdfast: the token of http::bearer must be one line of text, and not empty");
  }
  return auth(std::make_shared<detail::token_keeper>(*field));
}

auth bearer(const char* fixed_token) {
  return bearer(std::string_view(fixed_token != nullptr ? fixed_token : ""));
}

auth oauth2(const oauth2_options& given) {
  const auto source = std::make_shared<detail::oauth2_source>(given);
  return auth(std::make_shared<detail::token_keeper>(
      source->identity(), [source](const client_options& via) { return source->ask(via); },
      !given.refresh_token.empty()));
}

}  // namespace holdfast::http

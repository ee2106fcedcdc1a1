#pragma once

#include <holdfast/http/sharing.hpp>
#include <holdfast/http_client.hpp>
#include <holdfast/task.hpp>

namespace holdfast::http {
namespace detail {

std::string replica_or_origin(const call_info& call) {
  const replica* const chosen = call.get<replica>();
  return chosen != nullptr ? chosen->address : origin_of(call.key());
}

std::optional<std::string> fault_of_replica(const std::string& address) {
  return url::of_replica(address) ? std::nullopt : std::optional(url::unusable_replica(address));
}

retry_options with_budget(retry_options given) {
  const retry_budget_options usual{.max_tokens = 100, .partition = origin_of};
  if (!given.budget) given.budget = std::make_shared<retry_budget>(usual);
  return given;
}

client_options checked(client_options given) {
  require_not_negative("http::client_options.max_redirects", given.max_redirects);
  require_positive("http::client_options.connect_timeout", given.connect_timeout);
  if (!given.key_file.empty())
    require_set("http::client_options.cert_file, beside key_file,", !given.cert_file.empty());
  const char* const named = std::getenv("SSL_CERT_FILE");
  if (given.ca_file.empty() && named != nullptr) given.ca_file = named;
  for (std::string& name : given.neutral_headers) trim(name);
  return given;
}

}  // namespace detail

client_base::client_base(detail::erased_policies_ptr policies, const client_options& given,
                         environment env)
    : policies_(std::move(policies)),
      state_(std::make_shared<detail::client_state>(detail::checked(given), std::move(env),
                                                    *policies_)) {}

task<result<response>> client_base::start(request asked, call_options options,
                                          bool may_block) const {
  auto call = std::make_shared<detail::exchange>(state_, std::move(asked), options);
  call->may_block = may_block;
  if (policies_->shares_answers)
    return detail::send_shared(policies_, std::move(call), std::move(options));
  const auto attempt = [call](const call_info& info) { return detail::attempt(call, 0, info); };
  const bool has_options =
      options.within != forever || options.stop.stop_possible() || !options.values.empty();
  return has_options ? policies_->calls.as_task(call->key, attempt, options)
                     : policies_->calls.as_task(call->key, attempt);
}

result<response> client_base::wait(request asked, const call_options& options) const {
  return sync_wait(start(std::move(asked), options, true), options.stop);
}

result<response> client_base::wait(request asked, const std::stop_token& stop) const {
  return wait(std::move(asked), options_of(stop));
}

result<void> client_base::invalidate_url(std::string_view url) const {
  const result<detail::url> where = state_->locate(url);
  if (!where) return where.error();
  return sync_wait(detail::invalidate(*policies_, *state_, *where, state_->env));
}

client::client() : client(client_options()) {}
client::client(const client_options& given) : basic_client(given) {}

}  // namespace holdfast::http

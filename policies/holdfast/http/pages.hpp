// Follows the links from page to page.
#pragma once

#include <holdfast/http/client_core.hpp>
#include <holdfast/http/links.hpp>

#include <unordered_set>

namespace holdfast::http::detail {

/// Where a link of `page` leads, as one would ask `client` for it.
inline result<url> target_of(std::string_view link, const response& page, const url& asked,
                             const client_state& client) {
  const auto refusal = [&](const std::string& why) {
    return fail(described_error{errc::invalid_url, asked.shown("GET") + ": links to " + why});
  };
  const bool has_replica = page.notes && !page.notes->replica.empty();
  const url sent = has_replica ? *asked.on(page.notes->replica) : asked;
  const url from = page.redirected_to().empty() ? sent : *sent.follow(page.redirected_to());
  result<url> next = trimmed(link).empty() ? from : from.follow(link);
  if (!next) return refusal("an " + next.error().message());
  if (has_replica) next = next->off(sent, asked).value_or(*next);
  // With `balance` every request goes to a replica, whatever its URL says.
  if (client.is_balanced && !next->has_origin_of(asked))
    return refusal("a URL outside its replica");
  return client.locate(next->text());
}

inline stream<response> pages(client_core client, request asked, call_options options) {
  const context& first_pull = co_await current_context();
  const own_deadline deadline(first_pull.env(), options.within);
  url where = *client.state->locate(asked.url, asked.query);
  std::unordered_set<std::string> seen;
  const auto visit = [&](std::string_view target) {
    if (!seen.insert(digest_of(target)).second)
      failed(errc::too_many_redirects, where.shown("GET"), "its pages lead in a circle").raise();
  };
  if (same_name(trimmed(asked.method), "GET")) visit(where.without_user());

  for (call_mode mode;;) {
    options.within = deadline.left();
    task<result<response>> call = client.send(asked, options, mode);
    result<response> page = co_await std::move(call);
    const std::string_view moved_to = page->redirected_to();
    if (!moved_to.empty() && moved_to != where.without_user()) visit(moved_to);
    const std::optional<std::string_view> link = next_link_in(page->headers);
    std::optional<result<url>> next;
    if (link) next = target_of(*link, *page, where, *client.state);
    co_yield std::move(*page);
    if (!next) co_return;
    visit(next->value().without_user());

    // As after a redirect.
    mode.is_sent_on = mode.is_sent_on || !next->value().has_origin_of(where);
    std::erase_if(asked.headers, [&](const auto& field) {
      const std::string& name = field.first;
      return describes_body(name) || is_condition(name) || same_name(name, "Idempotency-Key") ||
             (mode.is_sent_on && !may_leave_origin(name, client.state->options));
    });
    where = std::move(next->value());
    asked = {.url = where.text(), .headers = std::move(asked.headers)};
  }
}

}  // namespace holdfast::http::detail

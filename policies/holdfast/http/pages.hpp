// Follows the links from page to page.
#pragma once

#include <holdfast/http/client_core.hpp>
#include <holdfast/http/links.hpp>

#include <unordered_set>

namespace holdfast::http::detail {

inline stream<response> pages(client_core client, request asked, call_options options) {
  const context& first_pull = co_await current_context();
  const own_deadline deadline(first_pull.env(), options.within);
  url where = *client.state->locate(asked.url, asked.query);
  std::unordered_set<std::string> seen;
  if (same_name(trimmed(asked.method), "GET")) seen.insert(digest_of(where.without_user()));

  for (call_mode mode;;) {
    options.within = deadline.left();
    task<result<response>> call = client.send(asked, options, mode);
    result<response> page = co_await std::move(call);
    const std::string shown = where.shown("GET");
    const url from = page->redirected_to().empty() ? where : *where.follow(page->redirected_to());
    const std::optional<std::string> link(next_link_in(page->headers));
    const bool is_new =
        from.text() == where.text() || seen.insert(digest_of(from.without_user())).second;
    if (is_new) co_yield std::move(*page);
    if (is_new && !link) co_return;

    result<url> next = from.follow(link.value_or(""));
    if (is_new && !next)
      fail(described_error{errc::invalid_url, shown + ": links to an " + next.error().message()})
          .raise();
    if (!is_new || !seen.insert(digest_of(next->without_user())).second)
      failed(errc::too_many_redirects, shown, "its pages lead in a circle").raise();

    // As after a redirect. With `balance` every request goes to a replica, whatever its URL says.
    mode.is_sent_on =
        mode.is_sent_on || (!next->has_origin_of(where) && !client.state->is_balanced);
    std::erase_if(asked.headers, [&](const auto& field) {
      const std::string& name = field.first;
      return describes_body(name) || is_condition(name) || same_name(name, "Idempotency-Key") ||
             (mode.is_sent_on && !may_leave_origin(name, client.state->options));
    });
    where = std::move(*next);
    asked = {.url = where.text(), .headers = std::move(asked.headers)};
  }
}

}  // namespace holdfast::http::detail

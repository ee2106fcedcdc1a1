// The request as an attempt first sends it: to its replica, with its trace and its token, and as
// `before_attempt` has left it.
#pragma once

#include <holdfast/balance.hpp>
#include <holdfast/http/exchange.hpp>

namespace holdfast::http::detail {

struct first_hop {
  hop sent;
  std::optional<token_keeper::grant> grant{};
  bool adds_trace = false;
  bool is_personal = false;  ///< `before_attempt` has added what the call's key does not stand for.
};

/// Without what may have to be waited for.
inline result<first_hop> plain_hop(const std::shared_ptr<exchange>& call, const context& ctx) {
  if (call->refusal) return *call->refusal;
  const request& asked = call->asked;
  const client_options& given = call->client->options;
  first_hop first{{.owner = call,
                   .options = &given,
                   .method = asked.method,
                   .where = call->where,
                   .fields = asked.headers,
                   .body = asked.body,
                   .pieces = asked.streamed_body.get(),
                   .on_upload = &asked.on_upload,
                   .is_sent_once = call->once.has_value(),
                   .unanswered = &call->unanswered,
                   .reads_stream = call->mode.reads_stream,
                   .uses_unix_socket = call->is_at_home && !given.unix_socket.empty(),
                   .is_at_first_origin = !call->mode.is_sent_on,
                   .added_names = call->default_names}};
  if (const replica* const chosen = call->client->is_balanced ? ctx.get<replica>() : nullptr) {
    result<url> there = call->where.on(chosen->address);
    if (!there) return there.error();
    first.sent.where = std::move(*there);
  }
  // A damaged trace, which may have come from anyone, is no reason to fail the request.
  headers& fields = first.sent.fields;
  const std::optional<trace_context> trace = trace_context_of(ctx);
  if (trace && !fields.contains("traceparent") &&
      is_field_value(trace->traceparent + trace->tracestate)) {
    first.adds_trace = true;
    fields.add("traceparent", trace->traceparent);
    if (!trace->tracestate.empty()) fields.set("tracestate", trace->tracestate);
  }
  return first;
}

inline void sign(first_hop& first, token_keeper::grant with) {
  first.sent.fields.set("Authorization", with.field);
  first.sent.added_names.emplace_back("Authorization");
  first.grant = std::move(with);
}

/// Gives a failure if the changed request cannot be sent.
inline std::optional<failure> take_changes(first_hop& first, request changed,
                                           const exchange& call) {
  if (std::optional<failure> wrong = normalize(changed)) return wrong;
  result<url> where = call.client->locate(changed.url, changed.query);
  if (!where) return where.error();

  hop& sent = first.sent;
  const client_options& given = *sent.options;
  for (const auto& [name, value] : changed.headers) {
    if (lines_named(name, changed.headers) == lines_named(name, sent.fields)) continue;
    if (!describes_body(name)) sent.added_names.push_back(name);
    first.is_personal = first.is_personal || !is_neutral(name, given);
  }
  first.is_personal = first.is_personal || where->text() != sent.where.text() ||
                      changed.method != sent.method || changed.body != sent.body ||
                      changed.streamed_body.get() != sent.pieces;
  // What was meant for the client's own origin stays behind, as at a redirect.
  if (call.client->base && !where->has_origin_of(sent.where)) {
    std::erase_if(changed.headers, [&](const auto& field) {
      const bool is_clients = is_among(field.first, call.default_names) ||
                              (first.grant && same_name(field.first, "Authorization"));
      return is_clients && std::ranges::count(sent.fields, field) != 0;
    });
    sent.uses_unix_socket = false;
  }

  const auto kept = std::make_shared<std::pair<std::shared_ptr<const void>, request>>(
      sent.owner, std::move(changed));
  const request& asked = kept->second;
  sent.owner = kept;
  sent.method = asked.method;
  sent.where = std::move(*where);
  sent.fields = asked.headers;
  sent.body = asked.body;
  sent.pieces = asked.streamed_body.get();
  sent.on_upload = &asked.on_upload;
  return std::nullopt;
}

inline bool has_hook(const exchange& call) noexcept {
  return call.client->options.before_attempt && !call.mode.is_sent_on;
}

/// With the token `renewed`, or else the one in force. No failure here is the origin's.
inline task<result<first_hop>> prepared_hop(const std::shared_ptr<exchange>& call,
                                            const call_info& info,
                                            const token_keeper::grant* renewed) {
  const context& ctx = co_await current_context();
  const client_options& given = call->client->options;
  result<first_hop> first = plain_hop(call, ctx);
  if (!first) co_return first;
  if (renewed != nullptr) {
    sign(*first, *renewed);
  } else if (call->signs_in_by != nullptr) {
    result<token_keeper::grant> granted = co_await call->signs_in_by->current(given);
    if (!granted) co_return granted.error().as_indirect();
    sign(*first, std::move(*granted));
  }
  if (!has_hook(*call)) co_return first;

  request changed = call->asked;
  changed.url = first->sent.where.text();
  changed.query.clear();
  changed.headers = first->sent.fields;
  try {
    co_await given.before_attempt(changed, info);
  } catch (...) {
    co_return fail(std::current_exception()).as_indirect();
  }
  if (const std::optional<failure> wrong = take_changes(*first, std::move(changed), *call))
    co_return *wrong;
  co_return first;
}

}  // namespace holdfast::http::detail

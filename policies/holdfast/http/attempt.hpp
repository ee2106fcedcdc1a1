// One attempt: the request, its redirects, and what the answer means to the policies.
#pragma once

#include <holdfast/balance.hpp>
#include <holdfast/http/attempt_caching.hpp>
#include <holdfast/task.hpp>

namespace holdfast::http::detail {

inline result<hop> first_hop(exchange& call, const context& ctx) {
  if (call.refusal) return *call.refusal;
  hop first{&call.client->options, call.asked.method,     call.where,      call.asked.headers,
            call.asked.body,       call.once.has_value(), &call.unanswered};
  if (const replica* const chosen = call.client->is_balanced ? ctx.get<replica>() : nullptr) {
    result<url> there = call.where.on(chosen->address);
    if (!there) return there.error();
    first.where = std::move(*there);
  }
  // A damaged trace, which may have come from anyone, is no reason to fail the request.
  const std::optional<trace_context> trace = trace_context_of(ctx);
  if (trace && !first.fields.contains("traceparent") &&
      is_field_value(trace->traceparent + trace->tracestate)) {
    first.fields.add("traceparent", trace->traceparent);
    if (!trace->tracestate.empty()) first.fields.set("tracestate", trace->tracestate);
  }
  return first;
}

inline failure status_failure(response answer, std::error_code code, const hop& last,
                              const environment& env, std::string_view why = {}) {
  // A 503 speaks of its server, and a 429 of the caller wherever that goes.
  const server_delay delay{retry_after_in(answer, env), answer.status == 503};
  const described_error described{code, describe(status_code(answer.status), last.shown(), why)};
  return fail(status_error{std::move(answer), delay, described});
}

/// `error` as the attempt's failure. Its code must not say that nothing was sent if a change may
/// have been made, and another origin's fault must not count against the one that was asked.
inline failure attributed(failure error, const exchange& call, const hop& last) {
  const bool may_have_acted =
      !is_safe(call.asked.method) && (call.may_have_arrived || call.unanswered != 0);
  if (may_have_acted && was_never_sent(error)) {
    error = failed(errc::broken_transfer, call.where.shown(call.asked.method),
                   "it had been sent before this: " + error.message());
  }
  return last.is_at_first_origin ? error : error.as_indirect();
}

/// Whether a 409 may only say that an earlier copy of the request is still being carried out.
inline bool meets_own_copy(const response& answer, const exchange& call) {
  return answer.status == 409 && call.unanswered != 0 &&
         call.asked.headers.contains("Idempotency-Key") &&
         !same_name(answer.headers["Idempotent-Replayed"], "true");
}

/// How long to wait before asking again after the 409 with that number, from 0. Nothing if the
/// attempt should end.
inline std::optional<time_span> pause_after_conflict(const response& answer, int number,
                                                     const context& ctx) {
  using std::chrono::milliseconds;
  constexpr int most = 12;
  const time_span own = milliseconds(std::min(100 << number, 1000));
  const time_span pause = std::max(own, retry_after_in(answer, ctx.env()).value_or(own));
  const bool has_time = pause < std::min<time_span>(ctx.remaining() / 2, std::chrono::seconds(30));
  return number < most && has_time ? std::optional(pause) : std::nullopt;
}

/// `round` counts the request's calls through the pipeline, from 0.
inline task<result<response>> attempt(std::shared_ptr<exchange> call, std::size_t round,
                                      const call_info& info) {
  const context& ctx = co_await current_context();
  call->was_attempted[round].store(true, std::memory_order_relaxed);
  result<hop> next = first_hop(*call, ctx);
  if (!next && call->once && !call->refusal) call->once->refund();
  if (!next) co_return next.error();

  attempt_caching caching(*call, info, ctx.env(), *next);
  for (int conflicts = 0;;) {
    ++call->unanswered;
    result<response> answer = co_await call->client->net.fetch(*next, call->may_block);
    const bool is_unsent = !answer && was_never_sent(answer.error());
    if (is_unsent || (answer && answer->status < 500)) --call->unanswered;
    if (!is_unsent) call->may_have_arrived = true;
    if (is_unsent && call->once && next->redirects == 0) call->once->refund();
    caching.on_write(*next, answer);
    if (!answer) co_return attributed(answer.error(), *call, *next);

    if (caching.must_ask_again(*answer, *next)) continue;
    if (meets_own_copy(*answer, *call)) {
      const std::optional<time_span> pause = pause_after_conflict(*answer, conflicts++, ctx);
      bool has_waited = false;
      if (pause) has_waited = co_await try_sleep_for(*pause);
      if (has_waited) continue;
      co_return status_failure(std::move(*answer), holdfast::errc::not_ready, *next, ctx.env(),
                               "an earlier attempt may still be running");
    }
    result<std::optional<url>> target = next->target_of(*answer);
    if (!target) co_return attributed(target.error(), *call, *next);
    if (*target) {
      caching.on_redirect(*answer, **target, *next);
      next->redirect(answer->status, std::move(**target));
      continue;
    }

    response::annotations notes = caching.on_answer(*answer);
    if (next->redirects != 0) notes.redirected_to = next->where.without_user();
    annotate(*answer, std::move(notes));
    if (answer->status < 400) co_return answer;
    const std::error_code code = status_code(answer->status);
    co_return attributed(status_failure(std::move(*answer), code, *next, ctx.env()), *call, *next);
  }
}

}  // namespace holdfast::http::detail

// One attempt: the request, its redirects, and what the answer means to the policies.
#pragma once

#include <holdfast/balance/options.hpp>
#include <holdfast/http/cache_terms.hpp>
#include <holdfast/kit/trace_context.hpp>

namespace holdfast::http::detail {

inline result<hop> first_hop(const exchange& call, const context& ctx) {
  if (call.refusal) return *call.refusal;
  const request& asked = call.asked;
  hop first{asked.method, call.where, asked.headers, asked.body, call.once.has_value()};
  if (const replica* const chosen = call.shape.is_balanced ? ctx.get<replica>() : nullptr) {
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

inline result<response> judged(response answer, const hop& last, const environment& env) {
  if (answer.status < 400) return answer;
  // A 503 speaks of its server, and a 429 of the caller wherever that goes.
  const server_delay delay{retry_after_in(answer, env), answer.status == 503};
  described_error why = describe(status_code(answer.status), last.shown(), {});
  return fail(status_error{std::move(answer), delay, std::move(why)});
}

/// `round` counts the request's calls through the pipeline, from 0.
inline task<result<response>> attempt(std::shared_ptr<exchange> call, std::size_t round,
                                      const call_info& info) {
  const context& ctx = co_await current_context();
  const client_options& given = call->net->options;
  call->was_attempted[round].store(true, std::memory_order_relaxed);
  result<hop> next = first_hop(*call, ctx);
  if (!next && call->once && !call->refusal) call->once->refund();
  if (!next) co_return next.error();

  cache_terms terms(*call, info, ctx.env());
  terms.ask_for_changes(*next);
  for (int redirects = 0;; ++redirects) {
    result<response> answer = co_await call->net->fetch(*next, call->may_block);
    if (!answer) {
      if (call->once && redirects == 0 && was_never_sent(answer.error())) call->once->refund();
      co_return answer;
    }
    if (given.max_redirects == 0 || !hop::is_redirect(*answer)) {
      response_notes notes = terms.on_answer(*answer);
      if (redirects != 0) notes.redirected_to = next->where.without_user();
      annotate(*answer, std::move(notes));
      co_return judged(std::move(*answer), *next, ctx.env());
    }
    if (redirects == given.max_redirects) {
      co_return failed(errc::too_many_redirects, next->shown(),
                       "max_redirects is " + std::to_string(redirects));
    }
    result<url> target = next->where.follow(answer->headers["Location"]);
    if (!target) {
      co_return fail(described_error{
          errc::invalid_url, next->shown() + ": redirected to an " + target.error().message()});
    }
    terms.on_redirect(*answer, *next);
    next->redirect(answer->status, std::move(*target), given);
  }
}

/// The same as a borrowed operation.
class attempt_operation {
 public:
  attempt_operation(std::shared_ptr<exchange> call, std::size_t round) noexcept
      : call_(std::move(call)), round_(round) {}

  task<result<response>> operator()(const call_info& info) const {
    return attempt(call_, round_, info);
  }

 private:
  std::shared_ptr<exchange> call_;
  std::size_t round_;
};

}  // namespace holdfast::http::detail

// A unary method of a generated stub, as an operation.
#pragma once

#include <holdfast/base/mistakes.hpp>
#include <holdfast/grpc/call_in_flight.hpp>
#include <holdfast/owned.hpp>
#include <holdfast/virtual_time_hold.hpp>

#include <grpcpp/support/async_unary_call.h>

namespace holdfast::rpc {

/// The type of `&Service::Stub::AsyncName`, for a unary method.
template <class Stub, template <class> class Reader, class Request, class Response>
using unary_method = std::unique_ptr<Reader<Response>> (Stub::*)(::grpc::ClientContext*,
                                                                 const Request&,
                                                                 ::grpc::CompletionQueue*);

/// One attempt, with a new context that has the time which the task has left. For an operation
/// that chooses its stub, as by the call's `replica`.
template <class Stub, template <class> class Reader, class Request, class Response>
task<result<Response>> call(std::type_identity_t<std::shared_ptr<Stub>> stub,
                            unary_method<Stub, Reader, Request, Response> method,
                            std::type_identity_t<Request> request) {
  require_set("the stub", stub);
  const context& ctx = co_await current_context();
  const virtual_time_hold hold(ctx.env());
  detail::grpc_call_in_flight<Reader<Response>, Response> made(stub);
  if (const std::optional<failure> refusal = made.take_values(ctx)) co_return *refusal;

  // A little later than ours, so that running out of time is always the pipeline's own timeout.
  if (const time_span left = ctx.remaining(); left != forever) {
    const auto span =
        std::chrono::ceil<std::chrono::milliseconds>(std::chrono::duration<double>(left));
    made->context.set_deadline(gpr_time_from_millis(span.count() + 2, GPR_TIMESPAN));
  }
  made->reader = ((*stub).*method)(&made->context, request, detail::grpc_thread::shared_queue());
  const auto finish = [&](void* tag) {
    made->reader->Finish(made.marked_response(), &made->status, tag);
  };
  const result<bool> finished = co_await made.step(finish);
  if (!finished) co_return finished.error();
  if (const std::optional<failure> error = made.end()) co_return *error;
  if (!*finished) co_return made.unparsed();
  if (!made.has_received()) co_return made.bad_reply("the server sent OK and no reply");
  co_return std::move(made->response);
}

/// An owned operation that makes a `call` for each attempt.
template <class Stub, template <class> class Reader, class Request, class Response>
auto unary(std::type_identity_t<std::shared_ptr<Stub>> stub,
           unary_method<Stub, Reader, Request, Response> method,
           std::type_identity_t<Request> request) {
  require_set("the stub", stub);
  return owned(&call<Stub, Reader, Request, Response>, std::move(stub), method, std::move(request));
}

/// Gives the one error of naming the blocking form of a method.
template <class Stub, class... Params>
auto unary(const auto&, ::grpc::Status (Stub::*)(Params...), const auto&) {
  static_assert(mistake::allowed<Stub>,
                "holdfast: rpc::unary takes the asynchronous form of a method: write "
                "&Service::Stub::AsyncName in place of &Service::Stub::Name");
  return [] {};
}

}  // namespace holdfast::rpc

// A server-streaming method of a generated stub, as a function that opens a stream.
#pragma once

#include <holdfast/grpc/call_in_flight.hpp>
#include <holdfast/subscription.hpp>

#include <grpcpp/support/async_stream.h>

namespace holdfast::rpc {

/// The type of `&Service::Stub::AsyncName`, for a server-streaming method.
template <class Stub, template <class> class Reader, class Request, class Response>
using stream_method = std::unique_ptr<Reader<Response>> (Stub::*)(::grpc::ClientContext*,
                                                                  const Request&,
                                                                  ::grpc::CompletionQueue*, void*);

/// What `server_stream` returns. Each stream is a call with a new context and no deadline, which is
/// cancelled when the stream is stopped or destroyed. It throws a status that is not OK.
template <class Stub, template <class> class Reader, class Request, class Response>
class server_stream_opener {
  using method_type = stream_method<Stub, Reader, Request, Response>;

 public:
  server_stream_opener(std::shared_ptr<Stub> stub, method_type method, Request request)
      : stub_(std::move(stub)), method_(method), request_(std::move(request)) {
    require_set("the stub", stub_);
  }

  stream<Response> operator()() const { return open(*this, request_); }

  /// With another request, as to go on from the last item.
  stream<Response> operator()(Request request) const { return open(*this, std::move(request)); }

 private:
  using call_type = detail::grpc_call_in_flight<Reader<Response>, Response>;

  static stream<Response> open(server_stream_opener self, Request request) {
    call_type call(self.stub_);
    const auto read = [&](void* tag) { call->reader->Read(call.marked_response(), tag); };
    result<bool> has_item = co_await self.begin(call, request);
    while (*has_item) {
      has_item = co_await call.step(read);
      if (!*has_item && call.has_received()) call.unparsed().raise();
      if (*has_item) co_yield std::move(call->response);
    }
    co_await self.finish(call);
  }

  task<result<bool>> begin(call_type& call, const Request& request) const {
    const context& ctx = co_await current_context();
    const time_point not_before = *not_before_;
    if (!ctx.env().passed(not_before)) co_await sleep_for(ctx.env().time_until(not_before));
    if (const std::optional<failure> refusal = call.take_values(ctx)) co_return *refusal;
    const auto start = [&](void* tag) {
      call->reader =
          ((*stub_).*method_)(&call->context, request, detail::grpc_thread::shared_queue(), tag);
    };
    co_return co_await call.step(start);
  }

  task<void> finish(call_type& call) const {
    const context& ctx = co_await current_context();
    const auto ask = [&](void* tag) { call->reader->Finish(&call->status, tag); };
    const result<bool> finished = co_await call.step(ask);
    const std::optional<failure> error = finished ? call.end() : finished.error();
    if (!error) co_return;
    const std::optional<time_span> pushback = server_delay_of(*error);
    if (pushback && *pushback != forever) *not_before_ = later(ctx.now(), *pushback);
    error->raise();
  }

  std::shared_ptr<Stub> stub_;
  method_type method_;
  Request request_;

  /// The server's pushback holds for the next stream, whoever opens it.
  std::shared_ptr<std::atomic<time_point>> not_before_ =
      std::make_shared<std::atomic<time_point>>(time_point::min());
};

/// For `retry_stream` or `resubscribe`.
template <class Stub, template <class> class Reader, class Request, class Response>
server_stream_opener<Stub, Reader, Request, Response> server_stream(
    std::type_identity_t<std::shared_ptr<Stub>> stub,
    stream_method<Stub, Reader, Request, Response> method, std::type_identity_t<Request> request) {
  return {std::move(stub), method, std::move(request)};
}

}  // namespace holdfast::rpc

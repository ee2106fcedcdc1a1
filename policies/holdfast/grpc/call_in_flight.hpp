// One gRPC call in flight, and the thread that hears of its progress.
#pragma once

#include <holdfast/base/process_wide.hpp>
#include <holdfast/grpc/status.hpp>
#include <holdfast/reply.hpp>
#include <holdfast/trace_context.hpp>

#include <boost/algorithm/string/case_conv.hpp>

#include <grpcpp/client_context.h>
#include <grpcpp/completion_queue.h>
#include <thread>

namespace holdfast::rpc {

/// A value of a call: the metadata to send, such as `authorization`. A name may be in either case.
struct metadata {
  static constexpr bool is_inherited = false;  ///< A nested call may be to another service.

  std::vector<std::pair<std::string, std::string>> entries{};
};

}  // namespace holdfast::rpc

namespace holdfast::detail {

/// The tag of one step of a call. It keeps what gRPC writes to, whether or not anyone still waits.
struct grpc_step {
  std::shared_ptr<void> call;
  reply<bool> done;
};

/// One for the process. It only wakes the tasks that wait.
struct grpc_thread {
  grpc_thread() {
    std::thread([this] {
      void* tag = nullptr;
      for (bool is_ok = false; queue.Next(&tag, &is_ok);) {
        const std::unique_ptr<grpc_step> step(static_cast<grpc_step*>(tag));
        step->done(is_ok);
      }
    }).detach();
  }

  static ::grpc::CompletionQueue* shared_queue() { return &process_wide<grpc_thread>::get().queue; }

  ::grpc::CompletionQueue queue;
};

/// False, and it adds nothing, for what gRPC would end the process over.
inline bool add_grpc_metadata(::grpc::ClientContext& to, const std::string& name,
                              const std::string& value) {
  const auto is_printable = [](char c) { return c >= ' ' && c <= '~'; };
  const bool is_legal =
      !name.empty() &&
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") == std::string::npos &&
      (name.ends_with("-bin") || std::ranges::all_of(value, is_printable));
  if (is_legal) to.AddMetadata(name, value);
  return is_legal;
}

/// A local variable of the task that makes the call, which is cancelled if that leaves early.
template <class Reader, class Response>
class grpc_call_in_flight : pinned {
 public:
  struct state {
    std::shared_ptr<const void> stub;
    ::grpc::ClientContext context;
    std::unique_ptr<Reader> reader;
    Response response;
    ::grpc::Status status;
  };

  explicit grpc_call_in_flight(std::shared_ptr<const void> stub) { state_->stub = std::move(stub); }

  ~grpc_call_in_flight() {
    if (state_->reader && !has_ended_) state_->context.TryCancel();
  }

  state* operator->() const noexcept { return state_.get(); }

  /// Adds the metadata and the trace among the values of `ctx`, or gives what is wrong with them.
  std::optional<failure> take_values(const context& ctx) const {
    std::optional<trace_context> trace = trace_context_of(ctx);
    if (const auto* const given = ctx.get<rpc::metadata>()) {
      for (const auto& [name, value] : given->entries) {
        const std::string lower = boost::algorithm::to_lower_copy(name, std::locale::classic());
        if (lower == "traceparent") trace.reset();
        if (lower == "tracestate" && trace) trace->tracestate.clear();
        if (add_grpc_metadata(state_->context, lower, value)) continue;
        const ::grpc::Status why(::grpc::INVALID_ARGUMENT,
                                 "the metadata '" + name +
                                     "' must have a name of letters, digits and -_. and, unless "
                                     "that ends in -bin, a value of printable ASCII");
        return fail(grpc_error{why, {}, grpc_category::never_made});
      }
    }
    if (trace && add_grpc_metadata(state_->context, "traceparent", trace->traceparent) &&
        !trace->tracestate.empty())
      add_grpc_metadata(state_->context, "tracestate", trace->tracestate);
    return std::nullopt;
  }

  /// Calls `begin(tag)`, and gives what gRPC says of that step, or the stop of the task.
  template <std::invocable<void*> Begin>
  task<result<bool>> step(Begin begin) const {
    awaited_reply<bool> answer;
    begin(new grpc_step{state_, answer.sender()});
    co_return co_await answer.wait();
  }

  /// Where gRPC is to put the next message. gRPC reports one that it cannot parse just as it does
  /// the end of a stream, and a missing one as a success. So it gets a placeholder, which parsing
  /// clears.
  Response* marked_response() const {
    static_cast<void>(
        state_->response.ParsePartialFromArray(placeholder.data(), placeholder.size()));
    return &state_->response;
  }

  /// Whether a message has come since `marked_response`, even one that could not be parsed.
  bool has_received() const {
    const Response& held = state_->response;
    return held.ByteSizeLong() != placeholder.size() ||
           held.SerializePartialAsString() != placeholder;
  }

  /// For a reply that is no message of its type, with the status that other languages give.
  static failure bad_reply(const std::string& why) {
    return fail(grpc_error{{::grpc::INTERNAL, why}, {}, ::grpc::INTERNAL});
  }

  failure unparsed() const {
    return bad_reply("the reply is no valid " + std::string(state_->response.GetTypeName()) +
                     " (a string field must be UTF-8)");
  }

  /// Once the status has come: its failure, unless it is OK.
  std::optional<failure> end() {
    has_ended_ = true;
    const ::grpc::Status& status = state_->status;
    if (status.ok()) return std::nullopt;
    server_delay delay;
    const auto& trailers = state_->context.GetServerTrailingMetadata();
    if (const auto found = trailers.find("grpc-retry-pushback-ms"); found != trailers.end())
      delay.retry_after = pushback_in({found->second.data(), found->second.size()});
    return fail(grpc_error{status, delay, grpc_category::code_for(status)});
  }

 private:
  /// The highest field that a message can have, with eight bytes.
  static constexpr std::string_view placeholder = "\xf9\xff\xff\xff\x0fholdfast";

  const std::shared_ptr<state> state_ = std::make_shared<state>();
  bool has_ended_ = false;
};

}  // namespace holdfast::detail

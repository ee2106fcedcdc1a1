// A grpc::Status as a failure, and the kind of each, by which the policies treat it.
#pragma once

#include <holdfast/codec.hpp>
#include <holdfast/failure_kind.hpp>

#include <grpcpp/support/status.h>

namespace holdfast::detail {

class grpc_category final : public std::error_category {
 public:
  // Beside the codes of gRPC.
  static constexpr int never_made = -1;
  static constexpr int too_large = -2;

  /// gRPC gives its own limits on sizes the status of an overload. Only its words tell them apart.
  static int code_for(const ::grpc::Status& status) {
    const std::string words = status.error_message();
    // In the words of C++ and Go, Java, .NET, and all for metadata.
    const bool is_for_size = std::ranges::any_of(
        std::array{"larger than max", "message exceeds maximum size",
                   "exceeds the maximum configured message size", "metadata size exceeds"},
        [&](const char* part) { return words.find(part) != std::string::npos; });
    if (status.error_code() == ::grpc::RESOURCE_EXHAUSTED && is_for_size) return too_large;
    return status.error_code();
  }

  const char* name() const noexcept override { return "grpc"; }

  std::string message(int code) const override {
    static constexpr std::array names{"OK",
                                      "CANCELLED",
                                      "UNKNOWN",
                                      "INVALID_ARGUMENT",
                                      "DEADLINE_EXCEEDED",
                                      "NOT_FOUND",
                                      "ALREADY_EXISTS",
                                      "PERMISSION_DENIED",
                                      "RESOURCE_EXHAUSTED",
                                      "FAILED_PRECONDITION",
                                      "ABORTED",
                                      "OUT_OF_RANGE",
                                      "UNIMPLEMENTED",
                                      "INTERNAL",
                                      "UNAVAILABLE",
                                      "DATA_LOSS",
                                      "UNAUTHENTICATED"};
    if (code >= 0 && code < std::ssize(names)) return names[static_cast<std::size_t>(code)];
    if (code == too_large) return "too large";
    return code == never_made ? "invalid call" : "status " + std::to_string(code);
  }

  // Our own cancellations never come as a status, so CANCELLED is the server's or a proxy's.
  std::error_condition default_error_condition(int code) const noexcept override {
    switch (code) {
      case never_made:
      case too_large: return failure_kind::callers_fault;
      case ::grpc::UNAVAILABLE:
      case ::grpc::RESOURCE_EXHAUSTED:
      case ::grpc::DEADLINE_EXCEEDED:
      case ::grpc::CANCELLED: return failure_kind::transient;
      case ::grpc::INVALID_ARGUMENT:
      case ::grpc::NOT_FOUND:
      case ::grpc::ALREADY_EXISTS:
      case ::grpc::PERMISSION_DENIED:
      case ::grpc::FAILED_PRECONDITION:
      case ::grpc::ABORTED:
      case ::grpc::OUT_OF_RANGE:
      case ::grpc::UNAUTHENTICATED: return failure_kind::answer;
      default: return failure_kind::permanent;
    }
  }
};

struct grpc_error : ::grpc::Status, server_delay {
  std::error_code code() const noexcept { return {number, lasting_category<grpc_category>()}; }

  std::string message() const {
    const std::string words = error_message();
    return words.empty() ? code().message() : code().message() + ": " + words;
  }

  int number;
};

/// The value of `grpc-retry-pushback-ms`. Anything but a count of milliseconds asks for no retry.
inline time_span pushback_in(std::string_view text) {
  const std::optional<std::uint64_t> count = codec<std::uint64_t>::decode(text);
  return count ? time_span(std::chrono::duration<std::uint64_t, std::milli>(*count)) : forever;
}

}  // namespace holdfast::detail

namespace holdfast::rpc {

/// The code of the failure for a status: `error.code() == status_code(grpc::NOT_FOUND)`.
inline std::error_code status_code(::grpc::StatusCode status) noexcept {
  return {status, detail::lasting_category<detail::grpc_category>()};
}

// The policies follow these two by themselves. They are for building predicates of your own.

/// For `retry_options.should_retry`: a transient status, a timeout, or a refusal by a limit.
inline bool should_retry(const failure& error, int /*attempt*/ = 1) noexcept {
  return is_worth_retrying(error) && server_delay_of(error) != forever;
}

/// For `circuit_breaker_options.should_count`: all but a working server's answers, and refusals.
inline bool should_count(const failure& error) noexcept { return blames_upstream(error); }

/// For `subscription_options.on_error`: ends the stream at what `should_retry` refuses.
inline void give_up_if_final(const failure& error, std::optional<int> /*attempt*/,
                             std::optional<time_span> /*delay*/) {
  if (!should_retry(error)) error.raise();
}

}  // namespace holdfast::rpc

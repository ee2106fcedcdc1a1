// The library's own error codes.
#pragma once

#include <holdfast/base/error_categories.hpp>

namespace holdfast {

enum class errc {
  timeout = 1,           ///< One attempt ran out of time.
  total_timeout,         ///< The whole call ran out of time.
  cancelled,             ///< The caller asked the call to stop.
  operation_failed,      ///< The operation failed with something that has no code of its own.
  reentrant,             ///< The run that a call would join is waiting for that call.
  overloaded,            ///< Every worker thread is busy.
  mailbox_full,          ///< An actor has no room for a message.
  actor_stopped,         ///< An actor has stopped, or is stopping.
  no_reply,              ///< Whoever was to reply has dropped the means to.
  too_many_restarts,     ///< An actor was reset more often than its limit allows.
  journal_failed,        ///< A journal's call failed. If it was a write, that may have happened.
  journal_conflict,      ///< Another writer has appended to the key.
  journal_corrupt,       ///< An event is missing, damaged or cannot be applied.
  journal_incompatible,  ///< The database refuses the journal, or is none that it can read.
  bulkhead_full,         ///< Every permit is in use, and the line for one is full.
  circuit_open,          ///< A circuit breaker has refused the call.
  rate_limited,          ///< A rate limit has no token for the call.
  injected,              ///< The chaos policy has failed the call on purpose.
  not_found,             ///< There is no such value, as for a key that a bulk operation omits.
  not_ready,             ///< The operation's value is one that `retry_on` does not accept.
  too_many_partitions,  ///< A policy has `max_partitions` that it cannot forget, and needs another.
};

namespace detail {

class HOLDFAST_ONE_COPY error_category final : public std::error_category {
 public:
  const char* name() const noexcept override { return "holdfast"; }

  std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::timeout: return "attempt timed out";
      case errc::total_timeout: return "call timed out";
      case errc::cancelled: return "cancelled";
      case errc::operation_failed: return "operation failed";
      case errc::reentrant:
        return "reentrant call: the operation asked for its own key, or for one that needs it";
      case errc::overloaded: return "overloaded: every worker is busy (see set_max_workers)";
      case errc::mailbox_full: return "the actor's mailbox is full";
      case errc::actor_stopped: return "the actor has stopped";
      case errc::no_reply: return "dropped without a reply";
      case errc::too_many_restarts: return "too many restarts";
      case errc::journal_failed: return "the journal failed";
      case errc::journal_conflict: return "another writer has appended to the journal";
      case errc::journal_corrupt: return "the journal is corrupt";
      case errc::journal_incompatible: return "the database cannot be used as a journal";
      case errc::bulkhead_full: return "the bulkhead is full";
      case errc::circuit_open: return "the circuit is open";
      case errc::rate_limited: return "rate limited";
      case errc::injected: return "injected failure";
      case errc::not_found: return "not found";
      case errc::not_ready: return "not ready";
      case errc::too_many_partitions: return "too many partitions are in use (see max_partitions)";
    }
    return "unknown error";
  }

  std::error_condition default_error_condition(int code) const noexcept override {
    switch (static_cast<errc>(code)) {
      case errc::timeout:
      case errc::total_timeout: return std::errc::timed_out;
      case errc::cancelled: return std::errc::operation_canceled;
      case errc::not_found: return failure_kind::answer;
      case errc::reentrant: return failure_kind::callers_fault;
      case errc::journal_corrupt:
      case errc::journal_incompatible: return failure_kind::permanent;
      default: return {code, *this};
    }
  }
};

}  // namespace detail

inline std::error_code make_error_code(errc code) noexcept {
  return {static_cast<int>(code), detail::lasting_category<detail::error_category>()};
}

}  // namespace holdfast

template <>
struct std::is_error_code_enum<holdfast::errc> : std::true_type {};

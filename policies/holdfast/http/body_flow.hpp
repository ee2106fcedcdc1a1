// The bytes of streamed bodies, on their way between a task and libcurl's callbacks.
//
// Each way holds little. When one is empty or full libcurl pauses, and the task resumes it.
#pragma once

#include <holdfast/http/request_body.hpp>
#include <holdfast/sync/task_condition.hpp>

#include <list>

namespace holdfast::http::detail {

/// `changed` guards all of it, and the state of its transfer. The functions lock it themselves,
/// unless they are const.
struct body_flow : boost::noncopyable {
  /// For CURLOPT_READFUNCTION.
  static std::size_t on_read(char* to, std::size_t, std::size_t room, void* target) noexcept {
    body_flow& self = *static_cast<body_flow*>(target);
    const std::lock_guard lock(self.changed);
    std::size_t count = 0;
    while (count < room && !self.outgoing.empty()) {
      const std::string& first = self.outgoing.front();
      const std::size_t more = first.copy(to + count, room - count, self.taken_of_first);
      count += more;
      self.taken_of_first += more;
      if (self.taken_of_first < first.size()) break;
      self.outgoing.pop_front();
      self.taken_of_first = 0;
    }
    self.taken += count;
    self.is_wanted = true;
    self.is_starved = count == 0 && !self.is_all_given;
    self.changed.notify_all();
    return self.is_starved ? CURL_READFUNC_PAUSE : count;
  }

  /// Nothing is the end. True if the transfer must be resumed.
  bool give(std::optional<std::string> piece) {
    const std::lock_guard lock(changed);
    is_all_given = !piece;
    if (piece) given += piece->size();
    if (piece && !outgoing.empty() && outgoing.back().size() + piece->size() < piece_size / 4) {
      outgoing.back() += *piece;
    } else if (piece) {
      outgoing.push_back(std::move(*piece));
    }
    changed.notify_all();
    return std::exchange(is_starved, false);
  }

  bool has_room() const noexcept { return given - taken < 4 * piece_size; }
  bool is_all_taken() const noexcept { return is_all_given && given == taken; }

  /// False if libcurl must pause, and offer these bytes again.
  bool receive(std::string_view bytes) {
    const std::lock_guard lock(changed);
    ++pieces_heard;
    is_full = incoming.size() >= std::max(4 * piece_size, is_all_taken() ? 0 : most_while_sending);
    if (is_full) return false;
    if (incoming.empty()) changed.notify_all();
    incoming.append(bytes);
    return true;
  }

  task_condition changed;

  std::list<std::string> outgoing;
  std::size_t taken_of_first = 0;
  std::uint64_t given = 0;
  std::uint64_t taken = 0;
  bool is_wanted = false;  ///< There is a connection, and the head has been sent.
  bool is_starved = false;
  bool is_all_given = false;

  std::optional<response> head;  ///< Of a success whose body comes this way.
  std::string incoming;
  bool is_full = false;

  /// Nobody reads until the request has been sent, and a server may answer as it reads.
  std::size_t most_while_sending = 0;
  std::atomic<std::uint64_t> pieces_heard{0};  ///< Of any answer. It needs no lock.
};

}  // namespace holdfast::http::detail

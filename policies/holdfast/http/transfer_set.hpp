// The transfers of one event loop, on their way from the handshake line through libcurl to their
// end.
#pragma once

#include <holdfast/http/handshake_line.hpp>

namespace holdfast::http::detail {

/// Its user guards it with a lock.
class transfer_set : holdfast::detail::pinned {
 public:
  connection_pool& pool() noexcept { return pool_; }
  bool empty() const noexcept { return size_ == 0; }
  bool is_connecting() const noexcept { return !connecting_.empty(); }
  time_point next_round() const noexcept {
    return empty() ? time_point::max() : line_.next_round();
  }

  void add(transfer& work) {
    ++size_;
    work.is_secure() ? line_.join(work) : start(work);
  }

  /// Afterwards libcurl touches it no more.
  void remove(transfer& work) noexcept {
    work.unlink();
    --size_;
    if (!work.leave_pool()) line_.leave(work);
    line_.release(work, work.has_connection());
  }

  void end_all(CURLcode code) noexcept {
    line_.take_all(running_);
    running_.splice(running_.end(), connecting_);
    while (!running_.empty()) end(running_.front(), code);
  }

  /// As `curl_multi_socket_action`. With `may_start`, those that wait start too.
  void act(curl_socket_t socket, int events, bool may_start) {
    if (socket != CURL_SOCKET_TIMEOUT || !running_.empty() || is_connecting() || empty())
      drive(socket, events);
    if (!may_start) return;
    line_.admit([this](transfer& work) { start(work); }, [this] { drive(CURL_SOCKET_TIMEOUT, 0); });
  }

  /// Call it every `transfer::tick` while any is connecting.
  void tend_connecting() {
    const time_point now = time_point::clock::now();
    for (auto each = connecting_.begin(); each != connecting_.end();) {
      transfer& work = *each++;
      work.wake();
      if (!work.holds_handshake || now - work.started < stall) continue;
      line_.release(work, false);
      if (!work.makes_connection()) put_back(work, true);
    }
  }

 private:
  /// A handshake that has taken this long holds up no other request.
  static constexpr std::chrono::milliseconds stall{500};

  void start(transfer& work) {
    connecting_.push_back(work);
    if (!work.join_pool(pool_)) end(work, CURLE_FAILED_INIT);
  }

  void end(transfer& work, CURLcode code) noexcept {
    remove(work);
    work.end(code);
  }

  void put_back(transfer& work, bool needs_own_connection) {
    remove(work);
    ++work.restarts;
    work.demand_own_connection(needs_own_connection);
    add(work);
  }

  void drive(curl_socket_t socket, int events) {
    int count = 0;
    if (curl_multi_socket_action(pool_.multi(), socket, events, &count) != CURLM_OK)
      end_all(CURLE_ABORTED_BY_CALLBACK);
    while (const CURLMsg* const done = curl_multi_info_read(pool_.multi(), &count))
      end(transfer::of(done->easy_handle), done->data.result);
    while (!pool_.news.empty()) {
      transfer& work = transfer::of(pool_.news.back());
      pool_.news.pop_back();
      work.is_interrupted() ? end(work, CURLE_ABORTED_BY_CALLBACK) : on_connected(work);
    }
  }

  void on_connected(transfer& work) {
    work.unlink();
    running_.push_back(work);
    line_.release(work, true);
    if (work.is_secure() && work.makes_connection()) give_up_overtaken(work);
  }

  // libcurl 7.88 puts new requests on a connection that is still being made, even beside a sound
  // one. It closes that connection only when all of them have left it.
  void give_up_overtaken(const transfer& winner) {
    const time_point now = time_point::clock::now();
    const time_point long_ago = now - std::max<time_span>(stall, 2 * (now - winner.started));
    const auto is_rival = [&](const transfer& each) {
      return !each.has_connection() && each.origin() == winner.origin();
    };
    const auto is_overtaken = [&](const transfer& each) {
      return is_rival(each) && each.started <= long_ago;
    };
    if (std::ranges::none_of(connecting_, is_overtaken)) return;
    for (auto each = connecting_.begin(); each != connecting_.end();) {
      transfer& work = *each++;
      if (is_overtaken(work) || (is_rival(work) && !work.makes_connection())) put_back(work, false);
    }
  }

  connection_pool pool_{1024};
  handshake_line line_{pool_};
  transfer_list connecting_;
  transfer_list running_;
  std::size_t size_ = 0;
};

}  // namespace holdfast::http::detail

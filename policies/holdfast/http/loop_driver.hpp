// Drives transfers on an io_context, which waits for libcurl's sockets and timer.
#pragma once

#include <holdfast/http/handshake_line.hpp>
#include <holdfast/http/socket_watch.hpp>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace holdfast::http::detail {

/// Any thread may use it. With no transfer it gives the loop no work, so `run` returns.
class loop_driver : public std::enable_shared_from_this<loop_driver> {
 public:
  explicit loop_driver(asio::io_context& loop) : loop_(&loop), timer_(std::in_place, loop) {
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETFUNCTION, &on_interest);
    curl_multi_setopt(multi_.get(), CURLMOPT_SOCKETDATA, this);
  }

  /// Null once it is closed.
  asio::io_context* loop() const noexcept { return loop_; }

  void add(transfer& work) {
    const std::lock_guard lock(mutex_);
    if (!multi_) return work.end(CURLE_FAILED_INIT);
    const bool is_alone = is_idle();
    work.is_secure() ? handshakes_.join(work) : start(work);
    if (is_alone) return act(CURL_SOCKET_TIMEOUT, 0);

    // Those of one turn of the loop start together, so that the server is woken once for them.
    if (std::exchange(is_start_due_, true)) return;
    asio::post(*loop_, [self = shared_from_this()] {
      const std::lock_guard starting(self->mutex_);
      self->is_start_due_ = false;
      if (self->multi_) self->act(CURL_SOCKET_TIMEOUT, 0);
    });
  }

  /// Aborts it, unless it has ended. Afterwards libcurl touches it no more.
  void remove(transfer& work) noexcept {
    const std::lock_guard lock(mutex_);
    if (!work.is_linked()) return;
    detach(work);
    set_timer(next_timeout());
  }

  /// Closes the connections, and lets go of the loop.
  void close() noexcept {
    const std::lock_guard lock(mutex_);
    abort_all();
    multi_.reset();
    sockets_.clear();
    timer_.reset();
    loop_ = nullptr;
  }

 private:
  struct socket_handler {
    void operator()(const socket_watch::ticket& ready) const {
      const std::lock_guard lock(self->mutex_);
      if (self->sockets_.end_wait(ready))
        self->act(ready.socket, ready.way == CURL_POLL_IN ? CURL_CSELECT_IN : CURL_CSELECT_OUT);
      self->sockets_.renew(ready, *this);
    }

    std::shared_ptr<loop_driver> self;
  };

  static int on_interest(CURL*, curl_socket_t socket, int wanted, void* target, void*) noexcept {
    loop_driver& self = *static_cast<loop_driver*>(target);
    try {
      self.sockets_.want(*self.loop_, socket, wanted, socket_handler{self.weak_from_this().lock()});
      return 0;
    } catch (const std::exception&) {
      return -1;
    }
  }

  bool is_idle() const noexcept {
    return running_.empty() && handshakes_.empty() && sockets_.empty();
  }

  void start(transfer& work) {
    if (curl_multi_add_handle(multi_.get(), work.easy()) != CURLM_OK)
      return work.end(CURLE_FAILED_INIT);
    running_.push_back(work);
  }

  void act(curl_socket_t socket, int events) {
    if (!running_.empty() || !sockets_.empty()) drive(socket, events);
    if (socket == CURL_SOCKET_TIMEOUT) {
      handshakes_.admit([this](transfer& work) { start(work); },
                        [this] { drive(CURL_SOCKET_TIMEOUT, 0); });
    }
    set_timer(next_timeout());
  }

  void drive(curl_socket_t socket, int events) {
    int count = 0;
    if (curl_multi_socket_action(multi_.get(), socket, events, &count) != CURLM_OK) abort_all();
    while (const CURLMsg* const news = curl_multi_info_read(multi_.get(), &count)) {
      const CURLcode code = news->data.result;
      transfer& work = transfer::of(news->easy_handle);
      detach(work);
      work.end(code);
    }
  }

  time_point next_timeout() const noexcept {
    long wait = -1;
    if (!running_.empty() || !sockets_.empty()) curl_multi_timeout(multi_.get(), &wait);
    const time_point round = is_start_due_ ? time_point::max() : handshakes_.next_round();
    if (wait < 0) return round;
    return std::min(round, time_point::clock::now() + std::chrono::milliseconds(wait));
  }

  // A timer that is too early does no harm, and moving it costs a system call.
  void set_timer(time_point due) {
    if (is_idle() && armed_for_ != time_point::max()) {
      armed_for_ = time_point::max();
      timer_->cancel();
    }
    if (due >= armed_for_) return;
    timer_->expires_at(armed_for_ = due);
    timer_->async_wait([self = shared_from_this()](const boost::system::error_code& cancelled) {
      const std::lock_guard lock(self->mutex_);
      if (cancelled || !self->multi_ || self->armed_for_ > time_point::clock::now()) return;
      self->armed_for_ = time_point::max();
      self->act(CURL_SOCKET_TIMEOUT, 0);
    });
  }

  void detach(transfer& work) noexcept {
    work.unlink();
    curl_multi_remove_handle(multi_.get(), work.easy());
  }

  void abort_all() noexcept {
    while (!handshakes_.empty()) running_.push_back(handshakes_.take());
    while (!running_.empty()) {
      transfer& work = running_.front();
      detach(work);
      work.end(CURLE_ABORTED_BY_CALLBACK);
    }
  }

  std::mutex mutex_;
  std::atomic<asio::io_context*> loop_;
  std::optional<asio::steady_timer> timer_;
  time_point armed_for_ = time_point::max();
  socket_watch sockets_;
  bool is_start_due_ = false;
  handshake_line handshakes_;
  transfer_list running_;
  multi_handle multi_ = make_multi(1024);
};

/// Closes the drivers of a loop that is destroyed before their clients are.
class loop_drivers final : public asio::execution_context::service {
 public:
  using key_type = loop_drivers;
  static inline asio::execution_context::id id;

  explicit loop_drivers(asio::execution_context& owner) : service(owner) {}

  /// It is closed when the last copy of the result goes.
  static std::shared_ptr<loop_driver> make(asio::io_context& loop) {
    auto made = std::make_shared<loop_driver>(loop);
    auto& self = asio::use_service<loop_drivers>(static_cast<asio::execution_context&>(loop));
    const std::lock_guard lock(self.mutex_);
    std::erase_if(self.all_, [](const auto& each) { return each->loop() == nullptr; });
    self.all_.push_back(made);
    return {made.get(), [made](loop_driver*) { made->close(); }};
  }

 private:
  void shutdown() override {
    const std::lock_guard lock(mutex_);
    for (const auto& each : all_) each->close();
  }

  std::mutex mutex_;
  std::vector<std::shared_ptr<loop_driver>> all_;
};

}  // namespace holdfast::http::detail

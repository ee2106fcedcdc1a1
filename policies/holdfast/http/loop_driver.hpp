// Drives transfers on an io_context, which waits for libcurl's sockets and timer.
#pragma once

#include <holdfast/http/transfer.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/intrusive/list.hpp>

#include <unordered_map>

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
    if (!multi_ || curl_multi_add_handle(multi_.get(), work.easy()) != CURLM_OK)
      return work.end(CURLE_FAILED_INIT);
    running_.push_back(work);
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
  using descriptor = asio::posix::basic_stream_descriptor<asio::io_context::executor_type>;

  /// libcurl owns the descriptor.
  struct watched_socket {
    watched_socket(asio::io_context& loop, std::uint64_t number) : waiter(loop), serial(number) {}
    ~watched_socket() { waiter.release(); }

    descriptor waiter;
    const std::uint64_t serial;  // Tells it from a later socket with the same descriptor.
    int wanted = 0;              // CURL_POLL_IN, CURL_POLL_OUT or both.
    int awaited = 0;
  };

  static int on_interest(CURL*, curl_socket_t socket, int wanted, void* target, void*) noexcept {
    loop_driver& self = *static_cast<loop_driver*>(target);
    try {
      if (wanted == CURL_POLL_REMOVE) {
        self.sockets_.erase(socket);
        return 0;
      }
      const auto [place, is_new] = self.sockets_.try_emplace(socket, *self.loop_, ++self.serials_);
      if (is_new) place->second.waiter.assign(socket);
      place->second.wanted = wanted;
      self.watch(socket, place->second);
      return 0;
    } catch (const std::exception&) {
      return -1;
    }
  }

  void watch(curl_socket_t socket, watched_socket& state) {
    for (const int way : {CURL_POLL_IN, CURL_POLL_OUT}) {
      if ((state.wanted & ~state.awaited & way) == 0) continue;
      state.awaited |= way;
      state.waiter.async_wait(
          way == CURL_POLL_IN ? descriptor::wait_read : descriptor::wait_write,
          [self = shared_from_this(), socket, serial = state.serial,
           way](const boost::system::error_code&) { self->on_ready(socket, serial, way); });
    }
  }

  void on_ready(curl_socket_t socket, std::uint64_t serial, int way) {
    const auto find = [&] {
      const auto found = sockets_.find(socket);
      return found != sockets_.end() && found->second.serial == serial ? &found->second : nullptr;
    };
    const std::lock_guard lock(mutex_);
    watched_socket* state = find();
    if (state == nullptr) return;
    state->awaited &= ~way;
    if ((state->wanted & way) != 0)
      act(socket, way == CURL_POLL_IN ? CURL_CSELECT_IN : CURL_CSELECT_OUT);
    state = find();
    if (state != nullptr) watch(socket, *state);
  }

  void act(curl_socket_t socket, int events) {
    int count = 0;
    if (curl_multi_socket_action(multi_.get(), socket, events, &count) != CURLM_OK) abort_all();
    while (const CURLMsg* const news = curl_multi_info_read(multi_.get(), &count)) {
      const CURLcode code = news->data.result;
      transfer& work = transfer::of(news->easy_handle);
      detach(work);
      work.end(code);
    }
    set_timer(next_timeout());
  }

  time_point next_timeout() const noexcept {
    long wait = -1;
    if (!running_.empty() || !sockets_.empty()) curl_multi_timeout(multi_.get(), &wait);
    return wait < 0 ? time_point::max()
                    : time_point::clock::now() + std::chrono::milliseconds(wait);
  }

  // A timer that is too early does no harm, and moving it costs a system call.
  void set_timer(time_point due) {
    if (running_.empty() && sockets_.empty() && armed_for_ != time_point::max()) {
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
    running_.erase(running_.iterator_to(work));
    curl_multi_remove_handle(multi_.get(), work.easy());
  }

  void abort_all() noexcept {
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
  std::unordered_map<curl_socket_t, watched_socket> sockets_;
  std::uint64_t serials_ = 0;
  bool is_start_due_ = false;
  boost::intrusive::list<transfer> running_;
  multi_handle multi_ = make_multi(1024);
};

/// Closes the drivers of a loop that is destroyed before their clients are.
class loop_drivers final : public asio::execution_context::service {
 public:
  using key_type = loop_drivers;
  static inline asio::execution_context::id id;

  explicit loop_drivers(asio::execution_context& owner) : service(owner) {}

  static std::shared_ptr<loop_driver> make(asio::io_context& loop) {
    auto made = std::make_shared<loop_driver>(loop);
    auto& self = asio::use_service<loop_drivers>(static_cast<asio::execution_context&>(loop));
    const std::lock_guard lock(self.mutex_);
    std::erase_if(self.all_, [](const auto& each) { return each->loop() == nullptr; });
    return self.all_.emplace_back(std::move(made));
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

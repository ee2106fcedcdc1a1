// Drives transfers on an io_context, which waits for libcurl's sockets and timer.
#pragma once

#include <holdfast/http/socket_watch.hpp>
#include <holdfast/http/transfer_set.hpp>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

namespace holdfast::http::detail {

/// Any thread may use it. With no transfer it gives the loop no work, so `run` returns.
class loop_driver : public std::enable_shared_from_this<loop_driver>, public process_mark {
 public:
  loop_driver(asio::io_context& loop, bool shares_connections)
      : loop_(&loop),
        timer_(std::in_place, loop),
        transfers_(shares_connections),
        sockets_(*this, transfers_.pool()) {
    curl_multi_setopt(multi(), CURLMOPT_SOCKETFUNCTION, &on_interest);
    curl_multi_setopt(multi(), CURLMOPT_SOCKETDATA, this);
  }

  /// Null once it is closed.
  asio::io_context* loop() const noexcept { return loop_; }

  /// False if it might put the transfer on a silent connection, unless `must`.
  bool try_add(transfer& work, bool must) {
    const std::lock_guard lock(mutex_);
    if (multi() == nullptr) return work.end(CURLE_FAILED_INIT), true;
    if (!must && work.is_secure() && transfers_.pool().is_suspect(work.origin())) return false;
    const bool is_alone = is_idle();
    transfers_.add(work);
    is_alone ? act(CURL_SOCKET_TIMEOUT, 0) : start_soon();
    return true;
  }

  /// Aborts it, unless it has ended. Afterwards libcurl touches it no more.
  void remove(transfer& work) noexcept {
    when_open([&] {
      if (!work.is_linked()) return;
      transfers_.remove(work);
      set_timer(next_timeout());
    });
  }

  /// For one that its `body_flow` has paused.
  void resume(transfer& work) {
    when_open([&] {
      if (!work.is_linked()) return;
      const CURLcode code = curl_easy_pause(work.easy.get(), CURLPAUSE_CONT);
      if (code != CURLE_OK) transfers_.end(work, code);
      start_soon();
    });
  }

  std::uint64_t delivered_of(const transfer& work) {
    const std::lock_guard lock(mutex_);
    return work.delivered();
  }

  /// Closes the connections, and lets go of the loop.
  void close() noexcept {
    when_open([this] {
      transfers_.end_all(CURLE_ABORTED_BY_CALLBACK);
      sockets_.clear();
      transfers_.pool().close();
      timer_.reset();
      loop_ = nullptr;
    });
  }

 private:
  friend socket_watch<loop_driver>;

  static int on_interest(CURL*, curl_socket_t socket, int wanted, void* target, void*) noexcept {
    loop_driver& self = *static_cast<loop_driver*>(target);
    if (self.multi() == nullptr) return 0;
    try {
      self.sockets_.want(socket, wanted);
      return 0;
    } catch (const std::exception&) {
      return -1;
    }
  }

  template <std::invocable Work>
  void when_open(Work work) {
    if (is_inherited()) return;
    const std::lock_guard lock(mutex_);
    if (multi() != nullptr) work();
  }

  CURLM* multi() noexcept { return transfers_.pool().multi(); }
  bool is_idle() const noexcept { return transfers_.empty() && sockets_.empty(); }

  // Those of one turn of the loop start together, so that the server is woken once for them.
  void start_soon() {
    if (std::exchange(is_start_due_, true)) return;
    asio::post(*loop_, [self = shared_from_this()] {
      self->when_open([&] {
        self->is_start_due_ = false;
        self->act(CURL_SOCKET_TIMEOUT, 0);
      });
    });
  }

  void act(curl_socket_t socket, int events) {
    if (!is_idle()) transfers_.act(socket, events, !is_start_due_);
    set_timer(next_timeout());
  }

  void tick() {
    next_tick_ = time_point::max();
    transfers_.check_connecting();
    // What is watched then is being closed, and newer libcurls would wait for the peer for ever.
    if (transfers_.empty()) sockets_.stop_reading();
    for (const curl_socket_t each : sockets_.revise()) transfers_.act(each, 0, false);
  }

  time_point next_timeout() noexcept {
    if (is_idle()) return next_tick_ = time_point::max();
    const bool needs_tick =
        transfers_.is_connecting() || transfers_.empty() || sockets_.needs_polling();
    if (next_tick_ == time_point::max() && needs_tick)
      next_tick_ = time_point::clock::now() + transfer::tick;
    const time_point own =
        std::min(next_tick_, is_start_due_ ? time_point::max() : transfers_.next_round());
    long wait = -1;
    curl_multi_timeout(multi(), &wait);
    if (wait < 0) return own;
    return std::min(own, time_point::clock::now() + std::chrono::milliseconds(wait));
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
      if (!cancelled) self->when_open([&] { self->on_timer(); });
    });
  }

  void on_timer() {
    const time_point now = time_point::clock::now();
    if (armed_for_ > now) return;
    armed_for_ = time_point::max();
    if (next_tick_ <= now) tick();
    act(CURL_SOCKET_TIMEOUT, 0);
  }

  std::mutex mutex_;
  std::atomic<asio::io_context*> loop_;
  std::optional<asio::steady_timer> timer_;
  time_point armed_for_ = time_point::max();
  time_point next_tick_ = time_point::max();
  bool is_start_due_ = false;
  transfer_set transfers_;
  socket_watch<loop_driver> sockets_;
};

/// Some drivers, which it closes when it goes. A driver is in two such lists, its client's and its
/// loop's, since either may be destroyed first. Thread-safe.
class driver_list {
 public:
  explicit driver_list(bool shares_connections = true) noexcept
      : shares_connections_(shares_connections) {}
  ~driver_list() { close_all(); }

  void close_all() noexcept {
    const std::lock_guard lock(mutex_);
    for (const auto& each : drivers_) each->close();
  }

  /// The client's driver with that rank on `loop`, which is made if need be.
  std::shared_ptr<loop_driver> on(asio::io_context& loop, std::size_t rank) {
    const std::lock_guard lock(mutex_);
    for (const auto& each : drivers_) {
      if (each->loop() == &loop && rank-- == 0) return each;
    }
    std::shared_ptr<loop_driver> made(new loop_driver(loop, shares_connections_),
                                      delete_unless_inherited());
    driver_list& loops = of(loop);
    const std::lock_guard loops_lock(loops.mutex_);
    for (driver_list* const list : {this, &loops}) {
      std::erase_if(list->drivers_, [](const auto& each) { return each->loop() == nullptr; });
      list->drivers_.push_back(made);
    }
    return made;
  }

 private:
  static driver_list& of(asio::execution_context& loop);

  const bool shares_connections_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<loop_driver>> drivers_;
};

/// A transfer on a loop. However the task leaves, libcurl stops using the task's data.
struct running_transfer : boost::noncopyable {
  // libcurl cannot be told to pass over one connection, so an origin whose connection is silent
  // uses the loop's next driver for the time being.
  running_transfer(transfer& what, driver_list& drivers, asio::io_context& loop) : work(what) {
    constexpr std::size_t last = 3;
    for (std::size_t rank = 0; !driver || !driver->try_add(work, rank > last); ++rank)
      driver = drivers.on(loop, rank);
  }

  ~running_transfer() { driver->remove(work); }

  transfer& work;
  std::shared_ptr<loop_driver> driver;
};

struct driver_service final : asio::execution_context::service {
  using key_type = driver_service;
  static inline asio::execution_context::id id;

  explicit driver_service(asio::execution_context& owner) : service(owner) {}
  void shutdown() override { drivers.close_all(); }

  driver_list drivers;
};

inline driver_list& driver_list::of(asio::execution_context& loop) {
  return asio::use_service<driver_service>(loop).drivers;
}

}  // namespace holdfast::http::detail

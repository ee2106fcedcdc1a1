// A connection that comes back by itself: look up, connect, greet, serve, back off.
// All but `submit` runs on the Redis thread.
#pragma once

#include <holdfast/base/delay_schedule.hpp>
#include <holdfast/kit/shared_store.hpp>
#include <holdfast/redis/monitor.hpp>
#include <holdfast/redis/queue.hpp>
#include <holdfast/runtime/loops.hpp>
#include <holdfast/runtime/timer_service.hpp>

#include <boost/asio/ip/tcp.hpp>

namespace holdfast::detail {

class redis_link final : public std::enable_shared_from_this<redis_link>, redis_socket::listener {
 public:
  /// With a listener the link subscribes to `channel`, and takes no commands.
  struct purpose {
    time_span heartbeat = std::chrono::seconds(1);
    change_listener* listener = nullptr;
    std::string channel{};
  };

  redis_link(asio::io_context& loop, const redis_options& options,
             std::shared_ptr<redis_monitor> monitor, purpose use)
      : loop_(loop),
        address_(options.url),
        timeout_(options.timeout),
        connect_timeout_(options.connect_timeout),
        first_delays_(options.reconnect_delay, options.max_reconnect_delay),
        monitor_(std::move(monitor)),
        purpose_(std::move(use)),
        queue_(options) {
    if (address_.uses_tls) tls_.emplace(options);
  }

  redis_queue& queue() noexcept { return queue_; }

  void submit(redis_command command, redis_queue::waiter* who) {
    if (!queue_.add(std::move(command), who)) return;
    post_job(loop_, [self = shared_from_this()] { self->send_new(); });
  }

  void connect() {
    if (state_ == state::closed) return;
    until_closed_ = shared_from_this();
    enter(state::looking_up, connect_timeout_);
    if (!address_.socket_path.empty()) return try_next({""});
    resolver_.async_resolve(
        address_.host, "",
        [self = shared_from_this(), round = round_](const auto& error, const auto& found) {
          if (self->round_ != round) return;
          if (error || found.empty()) return self->fail(error.message());
          std::deque<std::string> ips;
          for (const auto& each : found) ips.push_back(each.endpoint().address().to_string());
          self->try_next(std::move(ips));
        });
  }

  /// Neither the hook nor the listener is called after this.
  void close() {
    purpose_.listener = nullptr;
    is_closing_ = true;
  }

  /// After `close`. Sends what is still queued, such as the release of a lease.
  void disconnect() {
    send_new();
    hang_up();
    enter(state::closed, forever);
    alarm_.reset();
    resolver_.cancel();
    until_closed_.reset();
  }

 private:
  enum class state : unsigned char { backing_off, looking_up, greeting, ready, closed };
  using kind = redis_error::kind;

  /// `on_alarm` acts on the new state once `span` has passed.
  void enter(state next, time_span span) {
    state_ = next;
    ++round_;
    state_due_ = later(real_clock::now(), span);
    wake_by(state_due_);
  }

  void wake_by(time_point time) {
    if (time >= alarm_due_ || state_ == state::closed) return;
    alarm_due_ = time;
    alarm_.emplace(timer_service::of(loop_), time, timer_kind::chore,
                   callback::to<&redis_link::on_due>(*this));
  }

  void on_due() noexcept {
    post_job(loop_, [self = shared_from_this()] {
      if (self->state_ != state::closed) self->on_alarm();
    });
  }

  void on_alarm() {
    alarm_due_ = time_point::max();
    const time_point now = real_clock::now();
    wake_by(queue_.expire(now));
    // A server that is slow but answering keeps its connection. A silent one does not.
    const time_point gives_up = later(std::max(queue_.oldest(), last_read_), timeout_);
    if (gives_up > now) {
      wake_by(gives_up);
    } else if (state_ == state::ready) {
      return fail("silent for " + to_text(timeout_));
    } else {
      queue_.shut(address_.name() + ": still connecting");
    }

    if (state_due_ > now) return wake_by(state_due_);
    if (state_ == state::backing_off) return connect();
    if (state_ != state::ready) return on_closed("no answer within " + to_text(connect_timeout_));
    enter(state::ready, purpose_.heartbeat);
    submit(probe(), nullptr);
  }

  // A subscriber repeats its subscription, since hiredis 0.14 drops the answer to its PING.
  redis_command probe() const {
    if (purpose_.channel.empty()) return {"PING"};
    return {"SUBSCRIBE", purpose_.channel};
  }

  void try_next(std::deque<std::string> ips) {
    const std::string ip = std::move(ips.front());
    ips.pop_front();
    other_ips_ = std::move(ips);
    hang_up();
    enter(state::greeting, connect_timeout_);
    greeted_at_ = real_clock::now();
    greeting_.clear();
    if (!address_.user.empty()) {
      greeting_.push_back({"AUTH", address_.user, address_.password});
    } else if (!address_.password.empty()) {
      greeting_.push_back({"AUTH", address_.password});
    }
    if (address_.database.value_or(0) != 0) {
      greeting_.push_back({"SELECT", std::to_string(*address_.database)});
    }
    greeting_.push_back(probe());

    listener& self = *this;
    socket_ = std::make_shared<redis_socket>(loop_, self, tls_ ? &*tls_ : nullptr);
    socket_->open(address_, ip);
    greet();
  }

  // One at a time: hiredis hangs up on an error once a SUBSCRIBE is in its buffer.
  void greet() {
    socket_->send(greeting_.front());
    socket_->flush();
  }

  void on_greeting(const redis_reply& reply) {
    const std::string& command = greeting_.front().front();
    if (reply.is_error() && command == "AUTH") {
      // Only the error's first word: the rest may quote the command.
      return fail(
          "the user or password was refused (" + reply.text.substr(0, reply.text.find(' ')) + ")",
          kind::authentication);
    }
    if (reply.is_error()) return fail(command + ": " + reply.text, kind_of(reply.text));
    greeting_.pop_front();
    if (!greeting_.empty()) return greet();

    other_ips_.clear();
    enter(state::ready, purpose_.heartbeat);
    if (purpose_.listener != nullptr) purpose_.listener->on_unknown_changes();
    if (purpose_.listener != nullptr) purpose_.listener->on_current_as_of(greeted_at_);
    queue_.reopen();
    monitor_->connected();
    send_new();
  }

  void send_new() {
    if (state_ == state::ready) {
      queue_.send_new(*socket_);
      socket_->flush();
    }
    wake_by(later(queue_.oldest(), timeout_));
  }

  void on_read(std::span<redis_reply> replies) override {
    if (state_ == state::greeting) {
      if (!replies.empty()) on_greeting(replies.front());
      replies = replies.subspan(replies.empty() ? 0 : 1);
    }
    if (state_ != state::ready) return;
    last_read_ = real_clock::now();
    if (!purpose_.channel.empty()) return on_messages(replies);

    // After a failover the name may stand for another server.
    const bool is_demoted = std::ranges::any_of(replies, [](const redis_reply& reply) {
      return reply.is_error() && reply.text.starts_with("READONLY");
    });
    const bool has_answered = queue_.deliver(replies).has_value();
    if (is_demoted) return fail("the server is a read-only replica");
    if (has_answered) delays_ = first_delays_;
  }

  void on_messages(std::span<redis_reply> replies) {
    for (redis_reply& reply : replies) {
      if (purpose_.listener == nullptr) return;
      if (reply.items.size() == 3 && reply.items[0].text == "message") {
        purpose_.listener->on_message(reply.items[2].text);
      } else if (const auto asked_at = queue_.deliver({&reply, 1})) {
        delays_ = first_delays_;
        purpose_.listener->on_current_as_of(*asked_at);
      }
    }
  }

  static kind kind_of(const std::string& why) noexcept {
    return why.starts_with("NOAUTH") ? kind::authentication : kind::connection;
  }

  void on_closed(const std::string& why) override {
    other_ips_.empty() ? fail(why, kind_of(why)) : try_next(std::move(other_ips_));
  }

  void fail(const std::string& why, kind of = kind::connection) {
    const std::string what = address_.name() + ": " + why;
    hang_up();
    other_ips_.clear();
    enter(state::backing_off, delays_.next(random_source()));
    if (purpose_.listener != nullptr) purpose_.listener->on_current_as_of(time_point::min());
    if (!is_closing_) monitor_->report(redis_error(of, what));
    queue_.shut(what);
  }

  void hang_up() noexcept {
    if (socket_) std::exchange(socket_, nullptr)->close();
  }

  asio::io_context& loop_;
  const redis_address address_;
  const time_span timeout_;
  const time_span connect_timeout_;
  const delay_schedule<exp_backoff, equal_jitter> first_delays_;
  const std::shared_ptr<redis_monitor> monitor_;
  purpose purpose_;
  redis_queue queue_;
  std::optional<redis_tls> tls_;

  state state_ = state::backing_off;
  bool is_closing_ = false;
  std::uint64_t round_ = 0;  // Tells a look-up that the link has moved on.
  time_point state_due_ = time_point::max();
  time_point alarm_due_ = time_point::max();
  time_point greeted_at_;
  time_point last_read_;
  delay_schedule<exp_backoff, equal_jitter> delays_ = first_delays_;
  std::deque<std::string> other_ips_;
  std::deque<redis_command> greeting_;
  std::shared_ptr<redis_socket> socket_;
  std::shared_ptr<redis_link> until_closed_;  // So the child of a fork never closes the socket.
  std::optional<timer> alarm_;
  asio::ip::tcp::resolver resolver_{loop_};
};

}  // namespace holdfast::detail

// A connection to one server that comes back by itself: read the credentials, look up, connect,
// greet, serve, back off. For the Redis thread alone.
#pragma once

#include <holdfast/delay_schedule.hpp>
#include <holdfast/redis/greeting.hpp>
#include <holdfast/redis/lookup.hpp>
#include <holdfast/redis/queue.hpp>
#include <holdfast/redis/socket.hpp>

namespace holdfast::redis_detail {

class redis_link final : redis_socket::listener, boost::noncopyable {
 public:
  class owner {
   public:
    /// It has come up, or failed.
    virtual void on_change(redis_link& link) = 0;

    /// Sees a reply before its request does. True if it has sent the request on.
    virtual bool redirects(redis_link&, const redis_request_ptr&, const redis_reply&) {
      return false;
    }

    virtual void on_message(std::string_view) {}

   protected:
    ~owner() = default;
  };

  /// Closes a link at once, and destroys it later, since it may be in the middle of a call.
  struct closer {
    void operator()(redis_link* link) const {
      link->close();
      post_job(link->setup_->loop(), [link] { delete link; });
    }
  };
  using pointer = std::unique_ptr<redis_link, closer>;

  static pointer open(const redis_setup_ptr& setup, const redis_endpoint& place,
                      redis_purpose purpose, owner& of) {
    return pointer(new redis_link(setup, place, place.host, purpose, setup->options.timeout, of));
  }

  /// At the very address where this link is up, whatever the name stands for by now.
  pointer open_subscriber(time_span timeout, owner& of) const {
    return pointer(
        new redis_link(setup_, place_, ip_.to_string(), redis_purpose::subscriber, timeout, of));
  }

  const redis_endpoint& place() const noexcept { return place_; }
  bool is_up() const noexcept { return state_ == state::ready; }
  bool is_down() const noexcept { return queue_.is_shut(); }  ///< A new link is neither.
  bool is_awaited() const noexcept { return !queue_.empty(); }
  bool is_cluster() const noexcept { return is_up() && greeting_->is_cluster; }
  const redis_server_info& server() const noexcept { return server_; }  ///< When last up.
  bool is_demoted() const noexcept { return is_demoted_; }
  const std::string& last_failure() const noexcept { return last_failure_; }
  std::uint64_t connections() const noexcept { return connections_; }

  /// Queues a user's command until `flush`.
  void add(redis_request_ptr request, time_point now) { queue_.add(std::move(request), now); }

  void flush() {
    if (is_up()) {
      queue_.send_new([this](const redis_words& words) { socket_->send(words); });
      socket_->flush();
    }
    alarm_.ring_by(later(queue_.oldest(), timeout_));
  }

  /// Sends a command of the library's own.
  void ask(redis_words words, redis_request::callback then = {}) {
    queue_.add(std::make_shared<redis_request>(redis_request{{std::move(words)}, std::move(then)}),
               steady::now(), false);
    flush();
  }

  /// For a link that is up. See `redis_greeting::probe`.
  void probe(redis_request::callback then = {}) { ask(greeting_->probe(), std::move(then)); }

 private:
  enum class state : unsigned char {
    backing_off,
    reading_credentials,
    looking_up,
    greeting,
    ready,
    closed
  };

  static constexpr std::chrono::seconds heartbeat{1};

  redis_link(redis_setup_ptr setup, redis_endpoint place, const std::string& host,
             redis_purpose purpose, time_span timeout, owner& of)
      : setup_(std::move(setup)),
        place_(std::move(place)),
        purpose_(purpose),
        timeout_(timeout),
        owner_(of),
        lookup_(std::make_shared<host_lookup>(setup_->loop(), host)) {
    connect();
  }

  void close() {
    flush();  // Such as the release of a lease.
    hang_up();
    state_ = state::closed;
    alarm_.stop();
    lookup_.reset();
    credentials_for_.reset();
    queue_.shut(place_.name() + ": closed");
  }

  /// `on_alarm` acts on the new state once `span` has passed.
  void enter(state next, time_span span) {
    state_ = next;
    state_due_ = later(steady::now(), span);
    alarm_.ring_by(state_due_);
  }

  void on_alarm() {
    const time_point now = steady::now();
    alarm_.ring_by(queue_.expire(now));
    // A server that is slow but answering keeps its connection. A silent one does not.
    const time_point gives_up = later(std::max(queue_.oldest(), last_read_), timeout_);
    if (gives_up > now) {
      alarm_.ring_by(gives_up);
    } else if (is_up()) {
      return fail("silent for " + to_string(timeout_));
    } else {
      queue_.shut(place_.name() + ": still connecting");
    }

    if (state_due_ > now) return alarm_.ring_by(state_due_);
    const std::string limit = to_string(options().connect_timeout);
    if (state_ == state::backing_off) return connect();
    if (state_ == state::reading_credentials)
      return fail("reading the password or the certificates has taken over " + limit);
    if (state_ == state::looking_up) return on_lookup("the look-up has taken over " + limit);
    if (state_ == state::greeting) return on_closed("no answer within " + limit);
    enter(state::ready, heartbeat);
    probe();
  }

  // One reading at a time, however long it takes. A late one is still used.
  void connect() {
    const bool is_sentinel = purpose_ == redis_purpose::sentinel;
    if (!setup_->credentials.may_block())
      return on_credentials(setup_->credentials.read(is_sentinel));
    enter(state::reading_credentials, options().connect_timeout);
    if (credentials_for_) return;
    credentials_for_ = std::make_shared<redis_link*>(this);
    start_chore([setup = setup_, is_sentinel, weak = std::weak_ptr(credentials_for_)] {
      post_job(setup->loop(), [weak, found = setup->credentials.read(is_sentinel)] {
        if (const auto link = weak.lock()) (*link)->on_credentials(found);
      });
    });
  }

  void on_credentials(redis_credentials found) {
    credentials_for_.reset();
    if (found.failure) return fail(found.failure->why, found.failure->kind);
    credentials_ = std::move(found);
    if (!lookup_->is_needed()) return try_next(lookup_->latest());
    enter(state::looking_up, options().connect_timeout);
    lookup_->start([this](const std::string& error) {
      const bool is_late_answer =
          state_ == state::backing_off && !credentials_for_ && error.empty();
      if (state_ == state::looking_up || is_late_answer) on_lookup(error);
    });
  }

  // While names cannot be looked up, the server is most likely where it was.
  void on_lookup(const std::string& error) {
    lookup_->latest().empty() ? fail(error) : try_next(lookup_->latest());
  }

  void try_next(host_lookup::addresses ips) {
    hang_up();
    enter(state::greeting, options().connect_timeout);
    greeting_.emplace(*setup_, purpose_, credentials_.password);
    listener& self = *this;
    socket_ = std::make_shared<redis_socket>(setup_->loop(), self);
    ip_ = ips.front();
    socket_->open(place_, ip_, credentials_.tls);
    socket_->send(greeting_->next());
    ips.pop_front();
    other_ips_ = std::move(ips);
  }

  void on_greeting(const redis_reply& reply) {
    if (const auto fault = greeting_->take(reply)) {
      is_demoted_ = is_demoted_ || redis_greeting::shows_replica(reply);
      return give_up_on_ip(fault->why, fault->kind);
    }
    if (!greeting_->is_over()) {
      socket_->send(greeting_->next());
      return socket_->flush();
    }
    other_ips_.clear();
    is_demoted_ = false;
    server_ = greeting_->server;
    if (greeting_->is_info_refused && connections_ == 0) {
      setup_->monitor.report({redis_error::kind::rejected,
                              place_.name() + ": INFO is refused, so a restart from a snapshot "
                                              "would go unnoticed: allow the user +info"});
    }
    ++connections_;
    enter(state::ready, heartbeat);
    queue_.reopen();
    owner_.on_change(*this);
    setup_->monitor.connected();
    flush();
  }

  void on_read(std::span<redis_reply> replies) override {
    last_read_ = steady::now();
    const std::shared_ptr<redis_socket> from = socket_;
    for (redis_reply& reply : replies) {
      if (socket_ != from) return;
      if (state_ == state::greeting) {
        on_greeting(reply);
      } else if (purpose_ == redis_purpose::subscriber && reply[0].text == "message") {
        owner_.on_message(reply[2].text);
      } else {
        queue_.empty() ? fail("it said, unasked: " + reply.text) : deliver(reply);
      }
    }
  }

  void deliver(redis_reply& reply) {
    const redis_request_ptr request = queue_.take_oldest();
    // After a failover the name may stand for another server.
    const bool is_replica = !greeting_->is_cluster && redis_greeting::shows_replica(reply);
    const bool is_logged_out = reply.is_error("NOAUTH");
    if (!is_replica && !is_logged_out) delays_ = first_delays_;
    if (owner_.redirects(*this, request, reply)) return;
    redis_answer answer{std::move(reply)};
    if (answer.reply.is_error())
      answer.error.emplace(redis_error::kind::rejected, explained(answer.reply));
    request->finish(std::move(answer));
    if (is_logged_out && is_up())
      return fail("the server wants the password again", redis_error::kind::authentication);
    if (!is_replica || !is_up()) return;
    is_demoted_ = true;
    fail(redis_greeting::read_only);
  }

  std::string explained(const redis_reply& error) const {
    if (!error.is_error("CROSSSLOT") || greeting_->is_cluster) return error.text;
    return error.text +
           ". The server shards its keys but does not say that it is a Cluster, so nothing can be "
           "cached: put options.prefix in braces, as in \"{app}:\"";
  }

  void on_closed(const std::string& why) override {
    const bool has_reason = state_ == state::greeting && !greeting_->last_words.empty();
    give_up_on_ip(has_reason ? greeting_->last_words + "; then " + why : why);
  }

  void give_up_on_ip(const std::string& why, redis_error::kind of = redis_error::kind::connection) {
    other_ips_.empty() ? fail(why, of) : try_next(std::move(other_ips_));
  }

  void fail(const std::string& why, redis_error::kind of = redis_error::kind::connection) {
    last_failure_ = place_.name() + ": " + why;
    hang_up();
    other_ips_.clear();
    enter(state::backing_off, delays_.next(random_source()));
    setup_->monitor.report(redis_error(of, last_failure_));
    queue_.shut(last_failure_);
    if (state_ != state::closed) owner_.on_change(*this);
  }

  void hang_up() noexcept {
    if (socket_) std::exchange(socket_, nullptr)->close();
  }

  const redis_options& options() const noexcept { return setup_->options; }

  const redis_setup_ptr setup_;
  const redis_endpoint place_;
  const redis_purpose purpose_;
  const time_span timeout_;
  owner& owner_;
  const delay_schedule<exp_backoff, equal_jitter> first_delays_{options().reconnect_delay,
                                                                options().max_reconnect_delay};
  delay_schedule<exp_backoff, equal_jitter> delays_ = first_delays_;
  redis_queue queue_{options(), timeout_};
  redis_alarm alarm_{setup_->loop(), [this] { on_alarm(); }};
  std::shared_ptr<host_lookup> lookup_;
  std::shared_ptr<redis_link*> credentials_for_;  // Set while they are being read.
  redis_credentials credentials_;
  redis_server_info server_;

  state state_ = state::backing_off;
  bool is_demoted_ = false;
  std::uint64_t connections_ = 0;
  time_point state_due_ = time_point::max();
  time_point last_read_;
  std::string last_failure_;
  asio::ip::address ip_;
  host_lookup::addresses other_ips_;
  std::optional<redis_greeting> greeting_;
  std::shared_ptr<redis_socket> socket_;
};

}  // namespace holdfast::redis_detail

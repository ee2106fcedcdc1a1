// Follows one request onto its connection, to know whether the server can have acted on it.
//
// libcurl would send any request again when a reused connection dies. It is not allowed to: the
// client decides that, by what is known here.
#pragma once

#include <holdfast/http/connections.hpp>
#include <holdfast/http/hop.hpp>
#include <holdfast/http/stream_refusals.hpp>

namespace holdfast::http::detail {

/// The lock of its connection pool guards it, from `begin` to `end`.
class delivery : holdfast::detail::pinned {
 public:
  enum class fate : unsigned char {
    unsent,
    stale,    ///< Not sent, since the server had closed the idle connection.
    refused,  ///< Sent, but the server is known to have left it unprocessed.
    lost,     ///< Sent on a reused connection, which died with no answer.
    sent,
  };

  /// `error_text` is the handle's CURLOPT_ERRORBUFFER.
  delivery(CURL* easy, const char* error_text) noexcept : easy_(easy), error_text_(error_text) {
    curl_easy_setopt(easy, CURLOPT_RESOLVER_START_FUNCTION, &before_look_up);
    curl_easy_setopt(easy, CURLOPT_SOCKOPTFUNCTION, &before_connecting);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, &before_sending);
    curl_easy_setopt(easy, CURLOPT_DEBUGFUNCTION, &on_log);
    curl_easy_setopt(easy, CURLOPT_CLOSESOCKETFUNCTION, &connection_pool::on_close);
    for (const CURLoption data :
         {CURLOPT_RESOLVER_START_DATA, CURLOPT_SOCKOPTDATA, CURLOPT_PREREQDATA, CURLOPT_DEBUGDATA})
      curl_easy_setopt(easy, data, this);
  }

  /// Connections that nobody else may use count as those of another origin.
  void prepare(const hop& next, bool is_alone) {
    origin_.assign(next.where.scheme()).append(next.where.host()).append(is_alone ? " alone" : "");
    is_secure_ = next.where.is_secure();
    is_sent_once_ = next.is_sent_once;
    body_size_ = next.body.size();
    state_ = {};
  }

  void begin(connection_pool& pool) noexcept {
    pool_ = &pool;
    state_ = {};
    begun_ = time_point::clock::now();
    opened_.clear();
    curl_easy_setopt(easy_, CURLOPT_CLOSESOCKETDATA, pool_);
  }

  void note_answer(const response& so_far) const noexcept {
    if (!over_) return;
    over_->unanswered_since = time_point::max();
    over_->given_up = 0;
    if (!over_->is_multiplexed && so_far.body.empty())
      over_->is_nginx = so_far.headers["Server"].starts_with("nginx");
  }

  /// Once libcurl has let go of the handle.
  void end(bool was_answered, bool is_given_up) noexcept {
    curl_easy_setopt(easy_, CURLOPT_VERBOSE, 0L);
    std::erase(pool_->news, easy_);
    if (!over_) return;
    if (!was_answered && is_known_unprocessed(is_given_up)) state_.so_far = fate::refused;
    const std::shared_ptr<connection> left = std::move(over_);
    if (is_given_up && !was_answered && left->unanswered_since <= sent_at_) ++left->given_up;
    if (--left->users == 0 && !was_answered && left->is_silent(time_point::clock::now()))
      pool_->drop_silent(*left);
  }

  const std::string& origin() const noexcept { return origin_; }
  time_point begun() const noexcept { return begun_; }
  fate so_far() const noexcept { return state_.so_far; }
  bool is_interrupted() const noexcept {
    return so_far() != fate::unsent && so_far() != fate::sent;
  }

  /// False while it waits for a connection that another request is making.
  bool makes_connection() const noexcept { return state_.makes_connection; }

  bool was_asked_for_http_1() const noexcept { return state_.was_asked_for_http_1; }
  bool has_opened_socket() const noexcept { return !opened_.empty(); }
  bool is_multiplexed() const noexcept { return state_.stream.has_value(); }

  /// Whether only `remembers_refusal` can tell if it was refused.
  bool may_hide_refusal() const noexcept { return so_far() == fate::lost && state_.stream; }

 private:
  struct state {
    fate so_far = fate::unsent;
    bool makes_connection = false;
    bool is_refused = false;
    bool was_asked_for_http_1 = false;
    bool has_ended_in_order = false;  ///< By FIN or close_notify.
    std::optional<std::int64_t> stream{};
    std::size_t bytes_sent = 0;
    std::size_t body_sent = 0;
  };

  static int before_look_up(void*, void*, void* target) noexcept {
    return static_cast<delivery*>(target)->may_connect() ? 0 : 1;
  }

  static int before_connecting(void* target, curl_socket_t socket, curlsocktype) noexcept {
    delivery& self = *static_cast<delivery*>(target);
    if (!self.may_connect()) return CURL_SOCKOPT_ERROR;
    sockets::close_on_exec(socket);
    self.opened_.push_back(socket);
    return CURL_SOCKOPT_OK;
  }

  static int before_sending(void* target, char* peer, char*, int peer_port, int own_port) noexcept {
    delivery& self = *static_cast<delivery*>(target);
    const bool may_send = self.is_first_try() && self.take_connection({peer, peer_port, own_port});
    return may_send ? CURL_PREREQFUNC_OK : CURL_PREREQFUNC_ABORT;
  }

  static int on_log(CURL*, curl_infotype kind, char* text, std::size_t size,
                    void* target) noexcept {
    delivery& self = *static_cast<delivery*>(target);
    if (kind == CURLINFO_TEXT && log_line({text, size}).tells_of_downgrade())
      self.state_.is_refused = self.state_.was_asked_for_http_1 = true;
    if (self.so_far() != fate::sent) return 0;  // Later lines are about other connections.
    if (kind == CURLINFO_HEADER_OUT || kind == CURLINFO_DATA_OUT) self.state_.bytes_sent += size;
    if (kind == CURLINFO_DATA_OUT) self.state_.body_sent += size;
    if (kind == CURLINFO_TEXT && self.over_) self.read(log_line({text, size}));
    return 0;
  }

  bool may_connect() { return state_.makes_connection = is_first_try(); }

  bool is_first_try() {
    if (so_far() == fate::sent) become(fate::lost);
    return so_far() == fate::unsent;
  }

  void become(fate next) {
    state_.so_far = next;
    pool_->news.push_back(easy_);
  }

  // A server sends nothing on an idle connection but its farewell. libcurl overlooks that: 7.88
  // under TLS, and newer versions for a second after the last use.
  bool take_connection(connection::ends address) {
    std::shared_ptr<connection> found = pool_->identify(std::move(address), origin_, opened_);
    const time_point now = time_point::clock::now();
    const bool was_idle = found && found->users == 0 && found->last_used != time_point();
    if (was_idle && (found->is_silent(now) || sockets::is_readable(found->socket))) {
      curl_easy_setopt(easy_, CURLOPT_FORBID_REUSE, 1L);  // So that libcurl closes it.
      become(std::exchange(found->is_stale, true) ? fate::refused : fate::stale);
      return false;
    }
    become(fate::sent);
    if (!found) return true;
    if (state_.makes_connection) found->begun = begun_;
    ++found->users;
    found->last_used = sent_at_ = now;
    found->unanswered_since = std::min(found->unanswered_since, found->last_used);
    if (is_secure_ && body_size_ != 0 && (found->is_multiplexed || state_.makes_connection))
      pool_->cork(found);
    over_ = std::move(found);
    if (is_secure_ || is_sent_once_) curl_easy_setopt(easy_, CURLOPT_VERBOSE, 1L);
    return true;
  }

  void read(const log_line& line) {
    if (const auto stream = line.opened_stream(); stream && !state_.stream) {
      state_.stream = stream;
      over_->is_multiplexed = true;
    } else if (const auto last = line.last_stream_of_goaway()) {
      over_->last_stream = std::min(over_->last_stream, *last);
    } else if (line.tells_of_refusal()) {
      state_.is_refused = true;
    } else if (line.tells_of_resending()) {
      state_.has_ended_in_order = *error_text_ == '\0';
      state_.is_refused = state_.is_refused || is_left_unread_by_nginx();
      become(fate::lost);
    }
  }

  // At a reload nginx closes the connections that it takes for idle. If a request has just arrived,
  // its close_notify is followed by the reset with which TCP reports unread bytes. Other servers
  // may send both after their work, but where nginx chooses to reset, it sends no close_notify.
  bool is_left_unread_by_nginx() const noexcept {
    return is_sent_once_ && over_->is_nginx && !state_.stream && state_.has_ended_in_order &&
           is_secure_ && sockets::is_being_reset(over_->socket);
  }

  // A server that closes in order acknowledges all that it has received. A write then meets EPIPE.
  // A reset alone proves nothing, since a server may send one after its work.
  bool is_known_unprocessed(bool is_given_up) const {
    if (state_.is_refused) return true;
    if (state_.stream) return *state_.stream > over_->last_stream;
    if (is_given_up || state_.bytes_sent == 0) return false;
    const bool is_incomplete = state_.body_sent < body_size_;
    if (over_->is_nginx && is_incomplete) return true;
    const bool has_met_epipe =
        std::string_view(error_text_).ends_with(std::generic_category().message(EPIPE));
    return (state_.has_ended_in_order || has_met_epipe) &&
           sockets::unacknowledged(over_->socket) >= state_.bytes_sent;
  }

  CURL* const easy_;
  const char* const error_text_;
  std::string origin_;
  bool is_secure_ = false;
  bool is_sent_once_ = false;
  std::size_t body_size_ = 0;
  connection_pool* pool_ = nullptr;
  time_point begun_;
  time_point sent_at_;
  std::vector<curl_socket_t> opened_;
  std::shared_ptr<connection> over_;
  state state_;
};

}  // namespace holdfast::http::detail

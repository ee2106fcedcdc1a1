// One connection: Asio carries the bytes, plain or in TLS, and hiredis reads the replies.
// For the loop's thread alone.
#pragma once

#include <holdfast/redis/loop.hpp>
#include <holdfast/redis/request.hpp>
#include <holdfast/redis/tls.hpp>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include <fcntl.h>

namespace holdfast::redis_detail {

class redis_socket : public std::enable_shared_from_this<redis_socket>, boost::noncopyable {
 public:
  /// Never called from inside a call to the socket.
  class listener {
   public:
    /// Something was read. There are no replies if it was only a part of one.
    virtual void on_read(std::span<redis_reply> replies) = 0;
    virtual void on_closed(const std::string& why) = 0;

   protected:
    ~listener() = default;
  };

  redis_socket(asio::io_context& loop, listener& to)
      : plain_(loop.get_executor()), listener_(&to) {}

  /// `ip` stands for the host of `place`, if it has one.
  void open(const redis_endpoint& place, const asio::ip::address& ip,
            std::shared_ptr<redis_tls> tls) {
    tls_ = std::move(tls);
    plain_socket::endpoint_type to = asio::ip::tcp::endpoint(ip, place.port);
    if (place.host.empty()) to = asio::local::stream_protocol::endpoint(place.socket_path);
    plain_.async_connect(to, [self = shared_from_this(), host = place.host](const error& fault) {
      if (!self->survives(fault)) return;
      error not_tcp;
      self->plain_.set_option(asio::ip::tcp::no_delay(true), not_tcp);
      if (!self->tls_) return self->start({});
      self->tls_->shake_hands(self->secure_, self->plain_, host,
                              [self](const error& e) { self->start(e); });
    });
    if (plain_.is_open()) fcntl(plain_.native_handle(), F_SETFD, FD_CLOEXEC);
  }

  /// Buffers a command until `flush`. hiredis would spend a fifth of this thread's time in printf.
  void send(const redis_words& command) {
    add_header('*', command.size());
    for (const std::string& word : command) {
      add_header('$', word.size());
      buffered_.append(word).append("\r\n");
    }
  }

  void flush() {
    if (!is_open_ || !writing_.empty() || buffered_.empty()) return;
    writing_.swap(buffered_);
    write_from(0);
  }

  /// The listener hears no more.
  void close() noexcept {
    listener_ = nullptr;
    is_open_ = false;
    error ignored;
    plain_.close(ignored);
  }

 private:
  using error = boost::system::error_code;

  static constexpr std::size_t kept_capacity = std::size_t{64} * 1024;

  void add_header(char kind, std::size_t count) {
    ((buffered_ += kind) += std::to_string(count)) += "\r\n";
  }

  void start(const error& fault) {
    if (!survives(fault)) return;
    is_open_ = true;
    read();
    flush();
  }

  // A write that fails leaves the verdict to the read, which may yet bring the server's reason.
  void write_from(std::size_t at) {
    auto go_on = [self = shared_from_this(), at](const error& fault, std::size_t size) {
      if (fault || !self->is_open_) return;
      if (at + size < self->writing_.size()) return self->write_from(at + size);
      self->writing_.clear();
      if (self->writing_.capacity() > kept_capacity) self->writing_.shrink_to_fit();
      self->flush();
    };
    const asio::const_buffer rest = asio::buffer(writing_) + at;
    secure_ ? secure_->async_write_some(rest, std::move(go_on))
            : plain_.async_write_some(rest, std::move(go_on));
  }

  void read() {
    auto go_on = [self = shared_from_this()](const error& fault, std::size_t size) {
      if (self->survives(fault)) self->parse(size);
    };
    secure_ ? secure_->async_read_some(asio::buffer(incoming_), std::move(go_on))
            : plain_.async_read_some(asio::buffer(incoming_), std::move(go_on));
  }

  void parse(std::size_t size) {
    redisReaderFeed(reader_.get(), incoming_.data(), size);
    void* next = nullptr;
    while (redisReaderGetReply(reader_.get(), &next) == REDIS_OK && next != nullptr) {
      const std::unique_ptr<void, decltype(&freeReplyObject)> owner(next, freeReplyObject);
      replies_.emplace_back(*static_cast<const redisReply*>(next));
    }
    listener_->on_read(replies_);
    replies_.clear();
    if (listener_ != nullptr) reader_->err != 0 ? end(reader_->errstr) : read();
  }

  bool survives(const error& fault) {
    if (listener_ != nullptr && fault) {
      const std::string complaint = secure_ ? redis_tls::complaint(*secure_) : "";
      end(!complaint.empty()          ? complaint
          : fault == asio::error::eof ? "the server closed the connection"
                                      : fault.message());
    }
    return listener_ != nullptr;
  }

  void end(const std::string& why) {
    listener* const told = listener_;
    close();
    told->on_closed(why);
  }

  plain_socket plain_;
  std::shared_ptr<redis_tls> tls_;
  std::optional<redis_tls::stream> secure_;
  listener* listener_;
  bool is_open_ = false;
  std::string buffered_;
  std::string writing_;
  std::array<char, std::size_t{16} * 1024> incoming_{};
  std::unique_ptr<redisReader, decltype(&redisReaderFree)> reader_{redisReaderCreate(),
                                                                   redisReaderFree};
  std::vector<redis_reply> replies_;
};

}  // namespace holdfast::redis_detail

// One hiredis connection, driven by Asio, for the loop's thread alone.
//
// hiredis's callbacks only take notes. The listener hears of them once hiredis has returned, so it
// may send or close without re-entering hiredis.
#pragma once

#include <holdfast/base/config.hpp>
#include <holdfast/redis/tls.hpp>

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <hiredis/async.h>

#include <fcntl.h>
#include <memory>
#include <span>
#include <vector>

namespace holdfast::detail {

/// A command's name and arguments. Each is sent as it is, so none can be taken for syntax.
using redis_command = std::vector<std::string>;

struct redis_reply {
  redis_reply() = default;
  explicit redis_reply(const redisReply& from) : type(from.type), number(from.integer) {
    if (from.str != nullptr) text.assign(from.str, from.len);
    for (const redisReply* item : std::span(from.element, from.elements)) items.emplace_back(*item);
  }

  bool is_error() const noexcept { return type == REDIS_REPLY_ERROR; }
  bool is_nil() const noexcept { return type == REDIS_REPLY_NIL; }

  int type = REDIS_REPLY_NIL;
  long long number = 0;
  std::string text;
  std::vector<redis_reply> items;
};

class redis_socket : public std::enable_shared_from_this<redis_socket>, pinned {
 public:
  class listener {
   public:
    /// Something was read. There are no replies if it was only a part of one.
    virtual void on_read(std::span<redis_reply> replies) = 0;
    virtual void on_closed(const std::string& why) = 0;

   protected:
    ~listener() = default;
  };

  redis_socket(asio::io_context& loop, listener& to, redis_tls* tls)
      : descriptor_(loop), listener_(&to), tls_(tls) {}
  ~redis_socket() { close(); }

  /// `ip` stands for the host, since hiredis would block on looking it up. Call `flush` next.
  void open(const redis_address& address, const std::string& ip) {
    context_ = ip.empty() ? redisAsyncConnectUnix(address.socket_path.c_str())
                          : redisAsyncConnect(ip.c_str(), address.port);
    if (context_ == nullptr) return;
    auto& hooks = context_->ev;
    hooks.data = this;
    hooks.addWrite = [](void* self) { static_cast<redis_socket*>(self)->wants_write_ = true; };
    hooks.delWrite = [](void* self) { static_cast<redis_socket*>(self)->wants_write_ = false; };
    hooks.cleanup = [](void* self) { static_cast<redis_socket*>(self)->forget_context(); };
    if (context_->err != 0 || (tls_ != nullptr && !tls_->start(context_->c, address.host))) {
      return redisAsyncFree(context_);
    }
    fcntl(context_->c.fd, F_SETFD, FD_CLOEXEC);
    boost::system::error_code error;
    descriptor_.assign(context_->c.fd, error);
    if (error) redisAsyncFree(context_);
  }

  /// Buffers a command until `flush`.
  void send(const redis_command& command) {
    if (context_ == nullptr) return;
    words_.clear();
    sizes_.clear();
    for (const std::string& word : command) {
      words_.push_back(word.data());
      sizes_.push_back(word.size());
    }
    const auto note = [](redisAsyncContext*, void* reply, void* self) {
      if (reply == nullptr) return;
      static_cast<redis_socket*>(self)->replies_.emplace_back(*static_cast<redisReply*>(reply));
    };
    // A command that was dropped would give its place in the order of replies to the next.
    if (redisAsyncCommandArgv(context_, note, this, static_cast<int>(words_.size()), words_.data(),
                              sizes_.data()) != REDIS_OK) {
      redisAsyncFree(context_);
    }
  }

  void flush() {
    const auto alive = shared_from_this();
    if (context_ != nullptr && wants_write_ && has_read_) redisAsyncHandleWrite(context_);
    settle();
  }

  /// The listener hears no more.
  void close() noexcept {
    listener_ = nullptr;
    if (context_ != nullptr) redisAsyncFree(context_);
  }

 private:
  using wait_type = asio::posix::stream_descriptor::wait_type;

  // hiredis is about to free the context and close its descriptor.
  void forget_context() {
    if (context_ == nullptr) return;
    why_closed_ = tls_ != nullptr ? tls_->take_complaint() : "";
    if (why_closed_.empty()) why_closed_ = context_->c.errstr;
    context_ = nullptr;
    if (descriptor_.is_open()) descriptor_.release();
  }

  void settle() {
    if (listener_ == nullptr) return;
    if (context_ == nullptr) {
      const std::string why = why_closed_.empty() ? "the connection failed" : why_closed_;
      return std::exchange(listener_, nullptr)->on_closed(why);
    }
    watch(wait_type::wait_read, awaits_read_);
    if (wants_write_) watch(wait_type::wait_write, awaits_write_);
  }

  void watch(wait_type direction, bool& is_awaited) {
    if (std::exchange(is_awaited, true)) return;
    descriptor_.async_wait(direction, [self = shared_from_this(), direction,
                                       &is_awaited](const boost::system::error_code&) {
      is_awaited = false;
      if (self->context_ != nullptr) self->serve(direction);
    });
  }

  void serve(wait_type direction) {
    if (direction == wait_type::wait_write) {
      redisAsyncHandleWrite(context_);
    } else {
      redisAsyncHandleRead(context_);
      has_read_ = has_read_ || !replies_.empty();
      listener_->on_read(replies_);
      replies_.clear();
    }
    settle();
  }

  asio::posix::stream_descriptor descriptor_;
  listener* listener_;
  redis_tls* tls_;
  redisAsyncContext* context_ = nullptr;
  bool has_read_ = false;  // Until then the socket may still be connecting.
  bool wants_write_ = false;
  bool awaits_read_ = false;
  bool awaits_write_ = false;
  std::string why_closed_;
  std::vector<redis_reply> replies_;
  std::vector<const char*> words_;
  std::vector<std::size_t> sizes_;
};

}  // namespace holdfast::detail

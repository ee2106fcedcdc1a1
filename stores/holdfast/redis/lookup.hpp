// The addresses of one host. Each look-up has a thread of its own, since Asio's resolver has one
// for the whole loop; and a host has one look-up at a time, however long that takes.
#pragma once

#include <holdfast/redis/loop.hpp>
#include <holdfast/repeating_chore.hpp>

#include <boost/asio/ip/tcp.hpp>

#include <deque>

namespace holdfast::redis_detail {

/// For the loop's thread alone.
class host_lookup : public std::enable_shared_from_this<host_lookup>, boost::noncopyable {
 public:
  using addresses = std::deque<asio::ip::address>;

  host_lookup(asio::io_context& loop, std::string host) : loop_(loop), host_(std::move(host)) {
    boost::system::error_code is_name;
    const asio::ip::address literal = asio::ip::make_address(host_, is_name);
    is_needed_ = is_name && !host_.empty();
    if (!is_needed_) latest_ = {literal};
  }

  bool is_needed() const noexcept { return is_needed_; }

  /// What the last look-up to succeed has found.
  const addresses& latest() const noexcept { return latest_; }

  /// Joins the look-up that is under way, in place of whoever did before. `then` is given the
  /// error's text, or none.
  void start(std::function<void(const std::string&)> then) {
    then_ = std::move(then);
    if (std::exchange(is_under_way_, true)) return;
    start_chore([weak = weak_from_this(), &loop = loop_, host = host_] {
      boost::system::error_code error;
      addresses found;
      for (const auto& each : asio::ip::tcp::resolver(loop).resolve(host, "", error)) {
        found.push_back(each.endpoint().address());
      }
      post_job(loop, [weak, found, error] {
        if (const auto self = weak.lock()) self->finish(found, error);
      });
    });
  }

 private:
  void finish(const addresses& found, const boost::system::error_code& error) {
    is_under_way_ = false;
    if (!found.empty()) latest_ = found;
    std::exchange(then_, nullptr)(found.empty() ? error.message() : "");
  }

  asio::io_context& loop_;
  const std::string host_;
  bool is_needed_;
  bool is_under_way_ = false;
  addresses latest_;
  std::function<void(const std::string&)> then_;
};

}  // namespace holdfast::redis_detail

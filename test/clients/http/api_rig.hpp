// What the tests of streams, downloads and signing in share.
#pragma once

#include <boost/asio/use_future.hpp>

#include <filesystem>
#include <random>

#include "http_rig.hpp"
#include "support/child_process.hpp"

using opened = result<http::open_response>;

/// What a stream has given, and how it has ended.
template <class T>
struct drained {
  std::vector<T> items;
  std::optional<failure> error;

  bool ended_with(std::error_code code) const { return error && error->code() == code; }
};

template <class T>
drained<T> drain_all(stream<T> from) {
  drained<T> got;
  try {
    while (std::optional<T> item = from.wait_next()) got.items.push_back(std::move(*item));
  } catch (...) {
    got.error = fail(std::current_exception());
  }
  return got;
}

inline std::string text_of(const drained<std::string>& got) {
  std::string all;
  for (const std::string& each : got.items) all += each;
  return all;
}

enum class ending { in_order, breaks, hangs };

/// With a pause before each piece.
inline stream<std::string> trickle(std::vector<std::string> pieces, ending how = ending::in_order,
                                   time_span pause = {}) {
  for (std::string& each : pieces) {
    if (pause > 0ms) co_await sleep_for(pause);
    co_yield std::move(each);
  }
  if (how == ending::breaks) fail(http::errc::broken_transfer).raise();
  if (how == ending::hangs) co_await sleep_for(24h);
}

/// A server that streams, on virtual time.
struct streaming_rig {
  http::client_options faked() {
    return {.base_url = "http://api", .transport = [this](const http::request& asked) {
              seen.push_back(asked);
              sent_at.push_back(in_ms(clock.elapsed()));
              return serve(asked);
            }};
  }

  std::function<opened(const http::request&)> serve;
  std::vector<http::request> seen;
  std::vector<double> sent_at;
  testing::virtual_time clock;
};

inline std::string contents_of(const std::string& path) {
  std::ostringstream all;
  all << std::ifstream(path).rdbuf();
  return std::move(all).str();
}

/// No stretch of it is like another.
inline std::string noise(std::size_t size, unsigned seed = 1) {
  std::string bytes(size + 8, '\0');
  std::mt19937_64 random(seed);
  for (std::size_t at = 0; at < size; at += 8) {
    const std::uint64_t word = random();
    std::memcpy(&bytes[at], &word, 8);
  }
  bytes.resize(size);
  return bytes;
}

inline std::ptrdiff_t files_in(const std::string& folder) {
  return std::distance(std::filesystem::directory_iterator(folder), {});
}

// What the benchmarks of the HTTP client share. They take many short turns, so that a change in the
// machine's load meets all.
#pragma once

#include <holdfast/http_client.hpp>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include <algorithm>
#include <cstdio>

#include "clients/http/nginx.hpp"

using namespace holdfast;

inline constexpr int turns = 31;
inline constexpr int requests_a_turn = 1000;

using load = std::function<void(int count)>;

inline double seconds_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

inline double rate_of(const load& get, int count = requests_a_turn) {
  return count / seconds_of([&] { get(count); });
}

inline double quantile(std::vector<double> values, double part) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(part * static_cast<double>(values.size() - 1))];
}

inline asio::awaitable<void> keep_getting(const http::client& web, const std::string& url,
                                          int& left) {
  while (left-- > 0) {
    const result<http::response> got = co_await web.async_get(url);
    if (!got) got.error().raise();
  }
}

inline load by_client(const http::client& web, asio::io_context& io, const std::string& url,
                      bool is_blocking, int in_flight) {
  return [&, is_blocking, in_flight](int count) {
    while (is_blocking && count-- > 0) static_cast<void>(web.get(url).value());
    for (int lane = 0; !is_blocking && lane < in_flight; ++lane) {
      asio::co_spawn(io, keep_getting(web, url, count), [](const std::exception_ptr& thrown) {
        if (thrown) std::rethrow_exception(thrown);
      });
    }
    io.restart();
    io.run();
  };
}

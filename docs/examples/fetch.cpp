// Downloads a file through any breaks, with a progress bar: fetch URL FILE
#include <holdfast/http_client.hpp>

#include <iostream>

using namespace holdfast;

/// It draws only what has changed.
void draw(const http::progress& now, std::string& drawn) {
  constexpr std::uint64_t width = 40;
  std::string line = std::to_string(now.done / 1'000'000) + " MB";
  if (now.total > 0U) {
    const std::uint64_t full = std::min(width, width * now.done / *now.total);
    line = '[' + std::string(full, '#') + std::string(width - full, ' ') + "] " + line;
  }
  if (line != std::exchange(drawn, line)) std::cerr << '\r' << line << "   ";
}

int main(int argc, char** argv) {
  if (argc != 3) {
    std::cerr << "usage: fetch URL FILE\n";
    return 2;
  }
  const http::client web;
  std::string drawn;
  const auto show = [&](const http::progress& now) { draw(now, drawn); };
  const result<http::response> saved = web.download({.url = argv[1], .on_download = show}, argv[2]);
  if (!drawn.empty()) std::cerr << '\n';
  if (!saved) std::cerr << saved.error() << '\n';
  return saved ? 0 : 1;
}

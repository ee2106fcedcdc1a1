// One blocking GET with the default policies, for compile time.
#include <holdfast/http_client.hpp>

std::string fetch(const std::string& url) {
  const holdfast::http::client web;
  const holdfast::result<holdfast::http::response> got = web.get(url);
  return got ? got->body : got.error().message();
}

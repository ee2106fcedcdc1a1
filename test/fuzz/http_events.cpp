// Any bytes give the same events however they are split, and none beyond its limit.
#include <holdfast/http/event_parser.hpp>

#include "target.hpp"

namespace {

constexpr std::size_t limit = 64;

/// One with no type stands for the refusal.
std::vector<holdfast::http::event> events_in(std::string_view bytes, std::size_t at_once) {
  holdfast::http::detail::event_parser parser(limit, "");
  std::vector<holdfast::http::event> all;
  parser.begin();
  try {
    for (std::size_t at = 0; at < bytes.size(); at += at_once) {
      for (std::string_view rest = bytes.substr(at, at_once); !rest.empty();) {
        if (auto whole = parser.read(rest)) all.push_back(std::move(*whole));
      }
    }
  } catch (const holdfast::failure_error& error) {
    require(error.code() == holdfast::http::errc::too_large, error.what());
    all.push_back({.type = ""});
  }
  require(parser.retry().count() >= 0, "a delay is negative");
  return all;
}

}  // namespace

void check(std::string_view input) {
  const std::vector<holdfast::http::event> whole = events_in(input, input.size() + 1);
  require(events_in(input, 1) == whole && events_in(input, 3) == whole, "the split matters");
  for (const holdfast::http::event& each : whole) {
    require(each.data.size() <= limit, "an event is beyond the limit");
    require((each.type + each.id).find_first_of("\r\n") == std::string::npos,
            "a field has two lines");
    require(each.id.find('\0') == std::string::npos, "an id has a NUL");
  }
}

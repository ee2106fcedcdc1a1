// Any URL is understood or refused, and its password is in no message. It connects to nothing.
#include <holdfast/redis/address.hpp>

#include "target.hpp"

namespace {

/// What a user could be shown: the server's name, or the refusal.
std::string message_for(const std::string& url) {
  try {
    const holdfast::detail::redis_address address(url);
    require(address.host.empty() != address.socket_path.empty(), "it has no place, or two");
    require(address.port != 0, "its port is 0");
    require(address.host.find('\0') == std::string::npos, "its host would be cut short");
    return address.name();
  } catch (const std::invalid_argument& refusal) {
    require(std::string_view(refusal.what()).starts_with("holdfast: "), refusal.what());
    return refusal.what();
  }
}

}  // namespace

void check(std::string_view input) {
  const std::string text(input);
  message_for(text);

  const std::string secret = "\x01secret\x02";
  if (text.find('\x01') != std::string::npos || text.find("%01") != std::string::npos) return;
  const std::size_t half = text.size() / 2;
  const std::string before_text = "redis://user:" + secret + '@' + text;
  const std::string within_text =
      "redis://user:" + text.substr(0, half) + secret + text.substr(half) + "@host";
  for (const std::string& url : {before_text, within_text}) {
    require(message_for(url).find(secret) == std::string::npos, "a message shows the password");
  }
}

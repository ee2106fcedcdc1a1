// Any URL is understood or refused, and its password is in no message. It connects to nothing.
#include <holdfast/redis/address.hpp>

#include "target.hpp"

namespace {

/// What a user could be shown: the servers' names, or the refusal.
std::string message_for(const std::string& url) {
  try {
    const holdfast::redis_detail::redis_address address(url);
    require(!address.seeds.empty(), "it has no place");
    std::string names = address.primary_name;
    for (const auto& seed : address.seeds) {
      require(seed.host.empty() != seed.socket_path.empty(), "a seed has no place, or two");
      require(seed.port != 0, "a port is 0");
      require(seed.host.find('\0') == std::string::npos, "a host would be cut short");
      names += seed.name();
    }
    return names;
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

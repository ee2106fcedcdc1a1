// Streams an answer from an OpenAI-style endpoint: CHAT_URL=... CHAT_KEY=... chat [QUESTION]
#include <holdfast/http_client.hpp>
#include <holdfast/http_json.hpp>

#include <iostream>

using namespace holdfast;

std::string variable(const char* name, const char* otherwise) {
  return std::getenv(name) != nullptr ? std::getenv(name) : otherwise;
}

int main(int argc, char** argv) try {
  const http::client api{http::client_options{.base_url = variable("CHAT_URL", ""),
                                              .auth = http::bearer(variable("CHAT_KEY", "none"))}};
  const boost::json::object message{{"role", "user"}, {"content", argc > 1 ? argv[1] : "Hello"}};
  const boost::json::object question{{"model", variable("CHAT_MODEL", "mock")},
                                     {"stream", true},
                                     {"messages", boost::json::array{message}}};

  auto reply = api.events(http::post("/chat/completions", http::json(question)));
  while (const auto event = reply.wait_next()) {
    if (event->data == "[DONE]") break;
    const boost::json::value chunk = http::read_json(event->data).value();
    if (chunk.as_object().contains("error")) throw std::runtime_error(event->data);
    boost::system::error_code absent;
    const auto* words = chunk.find_pointer("/choices/0/delta/content", absent);
    if (words != nullptr && words->is_string())
      std::cout << words->get_string().c_str() << std::flush;
  }
  std::cout << '\n';
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

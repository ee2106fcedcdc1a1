#include "plugin.hpp"

using namespace holdfast;

std::string cached_greeting(const cached& api) {
  return *api.run("greeting", [] { return std::string("a miss"); });
}

std::string tenant_of_outer_call() {
  return *pipeline<retry<>>{}.run([](const call_info& call) {
    return call.get<tenant>() != nullptr ? call.get<tenant>()->name : std::string("nobody");
  });
}

std::error_code not_found() { return errc::not_found; }

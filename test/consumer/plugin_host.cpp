// A store, a call's values and an error code cross the edge of a shared library.
#include <iostream>

#include "plugin.hpp"

using namespace holdfast;
using namespace std::chrono_literals;

int main() {
  const cached api{cache_options{.ttl = 60s}};
  std::ignore = api.run("greeting", [] { return std::string("hello"); });
  std::cout << cached_greeting(api) << '\n';

  const call_options for_ada{.values = {tenant{"ada"}}};
  std::cout << *pipeline<retry<>>{}.run([] { return tenant_of_outer_call(); }, for_ada) << '\n';
  std::cout << (not_found() == errc::not_found) << '\n';
}

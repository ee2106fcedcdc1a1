// A store holds values of many types, so a weigher must say which it is for.
// expect: a weigher takes one value of a named type
#include "common.hpp"

int main() {
#ifdef MISTAKE
  const LruStore store({.weigher = [](const auto& text) { return text.size(); }});
#else
  const LruStore store({.weigher = [](const std::string& text) { return text.size(); }});
#endif
  return static_cast<int>(store.weight());
}

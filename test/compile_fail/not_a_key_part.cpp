// A key is made of text and numbers.
// expect: make_key takes
#include "common.hpp"

int main() {
  const std::pair id(1, 2);
#ifdef MISTAKE
  return make_key("user", id).empty() ? 1 : 0;
#else
  return make_key("user", id.first).empty() ? 1 : 0;
#endif
}

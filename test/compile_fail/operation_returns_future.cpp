// The future would be the value, and its failure would never be seen.
// expect: returns a future
#include "common.hpp"

int main() {
  const pipeline<retry<>> api;
#ifdef MISTAKE
  const auto outcome = api.run([] { return std::async([] { return 1; }); });
#else
  const auto outcome = api.run([] { return std::async([] { return 1; }).get(); });
#endif
  return outcome ? 0 : 1;
}

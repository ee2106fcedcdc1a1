// Only a cache keeps values.
// expect: keeps no values
#include "common.hpp"

int main() {
  const pipeline<dedupe> api;
#ifdef MISTAKE
  return (api.put("k", 0), 0);
#else
  return api.run("k", [] { return 0; }).value();
#endif
}

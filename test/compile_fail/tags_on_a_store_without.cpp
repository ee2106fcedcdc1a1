// A tag must be kept where the values are.
// expect: cannot keep tags
#include "common.hpp"

int main() {
  const pipeline<cache<RemoteStore>> api{cache_options{.ttl = 1s}};
#ifdef MISTAKE
  return api.invalidate_tag("t").ok() ? 0 : 1;
#else
  return api.invalidate("k").ok() ? 0 : 1;
#endif
}

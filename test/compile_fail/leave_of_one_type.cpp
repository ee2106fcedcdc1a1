// With another parameter, `leave` would never be called.
// expect: is not a policy
// expect: counting
#include "common.hpp"

struct counting {
  static void enter(passage&) {}
#ifdef MISTAKE
  static void leave(passage&, result<int>&) {}
#else
  static void leave(passage&, any_result&) {}
#endif
};

result<int> call() {
  return pipeline<counting>().run([] { return 1; });
}

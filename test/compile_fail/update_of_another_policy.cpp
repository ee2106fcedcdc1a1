// Only the pipeline's own policies can be updated.
// expect: can take these options while it runs
// expect: retry_options
#include "common.hpp"

void change(const pipeline<timeout>& api) {
#ifdef MISTAKE
  api.update(retry_options{.attempts = 2});
#else
  api.update(timeout_options{.after = 1s});
#endif
}

// The options would replace the limits of both.
// expect: two policies of this pipeline take these options
// expect: bulkhead_options
#include "common.hpp"

struct per_host : bulkhead {
  using bulkhead::bulkhead;
};

void change(const pipeline<bulkhead, per_host>& api) {
#ifdef MISTAKE
  api.update(bulkhead_options{.max_concurrent = 2});
#else
  api.get<per_host>().update({.max_concurrent = 2});
#endif
}

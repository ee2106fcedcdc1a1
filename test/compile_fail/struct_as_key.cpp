// A key is text.
// expect: a key is text
// expect: user_id
#include "common.hpp"

struct user_id {
  int number;
};

result<int> call(const pipeline<dedupe>& api, user_id id) {
#ifdef MISTAKE
  api.async_run(id, +[] { return 1; }, asio::detached);
  any_pipeline<int>(api).async_run(id, +[] { return 1; }, asio::detached);
  return api.run(id, +[] { return 1; });
#else
  return api.run(std::to_string(id.number), [] { return 1; });
#endif
}

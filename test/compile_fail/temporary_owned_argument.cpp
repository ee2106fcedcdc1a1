// GCC 12 would destroy the request twice.
// expect: GCC 12
// only: GCC 12
#include "common.hpp"

struct request {
  std::string name;
};

asio::awaitable<result<bool>> call(pipeline<> api, std::string name) {
  const auto send = [](const request& what) { return what.name.empty(); };
#ifdef MISTAKE
  co_return co_await api.async_run(owned(send, request{name}));
#else
  const request what{name};
  co_return co_await api.async_run(owned(send, what));
#endif
}

// The predicate is for values of one type.
// expect: cannot judge
#include "common.hpp"

int main() {
  const pipeline<retry<>, retry_on<bool>> api{
      retry_on_options<bool>{[](bool is_busy) { return is_busy; }}};
#ifdef MISTAKE
  return api.run([] { return std::string(); }).ok() ? 0 : 1;
#else
  return api.run([] { return false; }).ok() ? 0 : 1;
#endif
}

// The handle was compiled for one type of value.
// expect: serves operations that give a T
#include "common.hpp"

result<int> call(const any_pipeline<int>& api) {
#ifdef MISTAKE
  return api.run([] { return std::string("1"); });
#else
  return api.run([] { return 1; });
#endif
}

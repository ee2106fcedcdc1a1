// A bulk operation says which key each value is for.
// expect: not a bulk operation
#include "common.hpp"

int main() {
  const pipeline<cache<MapStore>> api{cache_options{.ttl = 1s}};
#ifdef MISTAKE
  return api.run_many({"k"}, [](std::span<const std::string>) { return std::vector{0}; }).empty()
             ? 1
             : 0;
#else
  return api.run_many({"k"},
                      [](std::span<const std::string>) { return std::map<std::string, int>(); })
                 .empty()
             ? 1
             : 0;
#endif
}

#include <holdfast/holdfast.hpp>

#include "names.hpp"

using namespace holdfast;
using namespace std::chrono_literals;

const any_pipeline<std::string>& names() {
  static const any_pipeline<std::string> api = pipeline<cache<LruStore>, retry<>, timeout>{
      cache_options{.ttl = 60s}, timeout_options{.after = 5s}};
  return api;
}

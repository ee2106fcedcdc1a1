// A user's shared library, which is built with hidden visibility.
#pragma once

#include <holdfast/holdfast.hpp>

using cached = holdfast::pipeline<holdfast::cache<holdfast::LruStore>, holdfast::retry<>>;

struct tenant {
  std::string name;
};

[[gnu::visibility("default")]] std::string cached_greeting(const cached& api);
[[gnu::visibility("default")]] std::string tenant_of_outer_call();
[[gnu::visibility("default")]] std::error_code not_found();

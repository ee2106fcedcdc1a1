// A token bucket that several processes share, for `rate_limit_options.fleet`.
#pragma once

#include <holdfast/kit/shared_bucket.hpp>
#include <holdfast/runtime/hosts.hpp>

// One rate limit for a fleet, on a RedisStore's connection and the server's clock.
#pragma once

#include <holdfast/redis/rate_limit.hpp>
#include <holdfast/repeating_chore.hpp>
#include <holdfast/runtime/hosts.hpp>

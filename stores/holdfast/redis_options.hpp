// How a RedisStore is set up, and how it tells of its failures.
#pragma once

#include <holdfast/redis/options.hpp>

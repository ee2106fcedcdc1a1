// Memory in front of a store that a fleet shares.
#pragma once

#include <holdfast/redis/tiered_store.hpp>
#include <holdfast/runtime/hosts.hpp>

// A cache that a fleet of processes shares through Redis or Valkey.
#pragma once

#include <holdfast/redis/store.hpp>
#include <holdfast/repeating_chore.hpp>
#include <holdfast/runtime/hosts.hpp>

// How a cache keeps its values in a store, and for how long.
#pragma once

#include <holdfast/kit/cached_values.hpp>
#include <holdfast/runtime/hosts.hpp>

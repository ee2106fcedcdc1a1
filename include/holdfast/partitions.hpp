// A policy's state, for the whole pipeline or for each partition of its keys, in bounded memory.
#pragma once

#include <holdfast/kit/partitioned_state.hpp>

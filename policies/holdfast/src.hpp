// The compiled library, for a build that links none: include this in one file of the program.
#pragma once

// NOLINTBEGIN(bugprone-suspicious-include)
#include <holdfast/src/actor.cpp>
#include <holdfast/src/core.cpp>
#include <holdfast/src/memory.cpp>
#include <holdfast/src/pipeline.cpp>
#include <holdfast/src/policies.cpp>
#include <holdfast/src/runtime.cpp>
// NOLINTEND(bugprone-suspicious-include)

// A process's turn to load a key and store its value.
#pragma once

#include <holdfast/kit/load_turn.hpp>
#include <holdfast/runtime/hosts.hpp>

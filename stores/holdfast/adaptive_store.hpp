// An in-memory store that weighs how often a value is used as well as how recently.
#pragma once

#include <holdfast/memory/adaptive_store.hpp>

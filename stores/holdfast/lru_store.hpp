// An in-memory store that evicts what was least recently used.
#pragma once

#include <holdfast/memory/lru_store.hpp>

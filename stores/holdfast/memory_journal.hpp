// A journal in memory, for tests: it outlives actors, and not the process.
#pragma once

#include <holdfast/memory/memory_journal.hpp>
#include <holdfast/runtime/hosts.hpp>

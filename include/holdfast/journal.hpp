// Where persistent actors keep their events.
#pragma once

#include <holdfast/kit/journal.hpp>
#include <holdfast/runtime/hosts.hpp>

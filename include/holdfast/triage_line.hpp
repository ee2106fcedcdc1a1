// A line for something scarce: in order while it keeps up, and by the time left once it does not.
#pragma once

#include <holdfast/sync/triage_line.hpp>

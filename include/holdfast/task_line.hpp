// Tasks that wait their turn, first come first served, and may leave at any time.
#pragma once

#include <holdfast/sync/task_line.hpp>

// Tasks that run side by side, and are awaited together.
#pragma once

#include <holdfast/sync/task_group.hpp>

// A condition variable for tasks, with its mutex.
#pragma once

#include <holdfast/sync/task_condition.hpp>

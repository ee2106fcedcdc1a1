// Tasks that run side by side, on the thread or executor of the task that starts them, and that never outlive it.
#pragma once

#include <holdfast/sync/task_scope.hpp>

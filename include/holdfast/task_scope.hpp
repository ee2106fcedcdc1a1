// Tasks that run side by side, and never outlive the task that starts them.
#pragma once

#include <holdfast/runtime/hosts.hpp>
#include <holdfast/sync/task_scope.hpp>

// Tasks that run side by side, and are awaited together.
#pragma once

#include <holdfast/runtime/hosts.hpp>
#include <holdfast/sync/task_group.hpp>

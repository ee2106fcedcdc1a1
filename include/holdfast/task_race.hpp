// Tasks that run side by side, and are taken one at a time as they end.
#pragma once

#include <holdfast/runtime/hosts.hpp>
#include <holdfast/sync/task_race.hpp>

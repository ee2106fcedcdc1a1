// What policies are written with.
#pragma once

#include <holdfast/base/hook.hpp>
#include <holdfast/base/require.hpp>
#include <holdfast/core/cached_values.hpp>
#include <holdfast/core/live.hpp>
#include <holdfast/core/load_turn.hpp>
#include <holdfast/core/partitioned_state.hpp>
#include <holdfast/core/permit_gate.hpp>
#include <holdfast/core/policy.hpp>
#include <holdfast/core/retry_options.hpp>
#include <holdfast/core/shared_run.hpp>
#include <holdfast/core/surroundings.hpp>
#include <holdfast/sync/task_condition.hpp>
#include <holdfast/sync/task_group.hpp>
#include <holdfast/sync/task_line.hpp>
#include <holdfast/sync/task_race.hpp>
#include <holdfast/sync/task_scope.hpp>
#include <holdfast/sync/triage_line.hpp>
#include <holdfast/task.hpp>

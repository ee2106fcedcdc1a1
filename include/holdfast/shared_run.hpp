// Lets concurrent calls with one key share one run of whatever is inside a policy.
#pragma once

#include <holdfast/kit/shared_run.hpp>
#include <holdfast/runtime/hosts.hpp>

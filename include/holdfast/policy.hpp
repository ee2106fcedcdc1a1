// What a policy is, and what it may declare about itself.
#pragma once

#include <holdfast/kit/policy.hpp>
#include <holdfast/runtime/hosts.hpp>

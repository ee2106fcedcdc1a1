// What a policy knows about the call that it is handling.
#pragma once

#include <holdfast/core/context.hpp>

// What a policy can set up around all that runs in a child context.
#pragma once

#include <holdfast/kit/surroundings.hpp>

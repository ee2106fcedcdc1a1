// Time and randomness, real or simulated.
#pragma once

#include <holdfast/core/environment.hpp>

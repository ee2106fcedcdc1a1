// Random numbers for jitter: from the system's entropy, or from a seed.
#pragma once

#include <holdfast/base/random_source.hpp>

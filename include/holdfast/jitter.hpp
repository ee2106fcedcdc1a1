// How a delay is randomised, so that clients that failed together do not retry together.
#pragma once

#include <holdfast/base/jitter.hpp>

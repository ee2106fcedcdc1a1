// A number that a policy or a store has at hand, and the one way to read such numbers.
#pragma once

#include <holdfast/base/gauge.hpp>

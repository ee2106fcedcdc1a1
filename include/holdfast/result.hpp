// What a call gives back: a value or a failure, and how it came about.
#pragma once

#include <holdfast/base/result.hpp>

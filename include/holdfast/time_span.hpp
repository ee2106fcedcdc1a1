// Durations and points in time that saturate instead of overflowing.
#pragma once

#include <holdfast/base/time_span.hpp>

// The delays between attempts: grow, cap, then jitter.
#pragma once

#include <holdfast/base/delay_schedule.hpp>

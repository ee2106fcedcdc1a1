// The worker threads, and the owned operations that calls have left behind.
#pragma once

#include <holdfast/runtime/workers.hpp>

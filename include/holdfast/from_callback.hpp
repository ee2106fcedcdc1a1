// A call that reports through a callback, as an operation.
#pragma once

#include <holdfast/sync/from_callback.hpp>

// What an operation may know about the attempt that it is.
#pragma once

#include <holdfast/core/call_info.hpp>

// The value of a call that says how much it matters, where not all calls can be served.
#pragma once

#include <holdfast/base/priority.hpp>

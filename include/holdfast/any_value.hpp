// A value of any type, lent to a hook.
#pragma once

#include <holdfast/base/any_value.hpp>

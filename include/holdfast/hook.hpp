// The one way to call a function through which a user watches the library.
#pragma once

#include <holdfast/base/hook.hpp>

// Checks for programmer errors.
#pragma once

#include <holdfast/base/require.hpp>

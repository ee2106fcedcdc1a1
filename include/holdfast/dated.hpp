// A cached value that knows when it is due for a refresh, and when it expires.
#pragma once

#include <holdfast/base/dated.hpp>

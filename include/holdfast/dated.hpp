// A cached value that knows when it is due for a refresh, when it expires, and its tags.
#pragma once

#include <holdfast/base/tagged_value.hpp>

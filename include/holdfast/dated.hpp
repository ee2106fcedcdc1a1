// A cached value that knows when it is due for a refresh and when it expires, so that any store can keep it past its TTL.
#pragma once

#include <holdfast/base/dated.hpp>

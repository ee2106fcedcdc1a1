// The library's own error codes.
#pragma once

#include <holdfast/base/errc.hpp>

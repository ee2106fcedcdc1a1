// A key from several parts, which cannot run together.
#pragma once

#include <holdfast/base/make_key.hpp>

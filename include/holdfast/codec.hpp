// How a value becomes bytes for an async store, and back.
#pragma once

#include <holdfast/base/codec.hpp>

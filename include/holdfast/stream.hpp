// A pull-driven async generator.
#pragma once

#include <holdfast/stream/stream.hpp>

// What a caller can say about one call: how long it has, what stops it, and what it carries.
#pragma once

#include <holdfast/core/call_options.hpp>

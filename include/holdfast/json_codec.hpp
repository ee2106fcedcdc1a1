// A codec for all that Boost.JSON converts: containers, optionals, described structs and enums, and types with a `tag_invoke`.
#pragma once

#include <holdfast/base/json_codec.hpp>

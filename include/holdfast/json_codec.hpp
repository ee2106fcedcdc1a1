// A codec for all that Boost.JSON converts. A program that includes this links boost_json.
#pragma once

#include <holdfast/base/json_codec.hpp>

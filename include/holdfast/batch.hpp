// Many operations at once.
#pragma once

#include <holdfast/batch/functions.hpp>

// `virtual_time_hold`: keeps virtual time still while real work is under way.
#pragma once

#include <holdfast/kit/virtual_time_hold.hpp>

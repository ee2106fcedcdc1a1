// Why a call gave no value: a code, and whatever the operation threw or returned.
#pragma once

#include <holdfast/base/failure.hpp>

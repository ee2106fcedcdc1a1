// An operation that carries its own arguments, so that a call can return without it.
#pragma once

#include <holdfast/core/owned.hpp>

// Policies, named in a type, checked by the compiler and composed around an operation.
#pragma once

#include <holdfast/pipeline/pipeline.hpp>

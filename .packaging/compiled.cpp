// The compiled core.
#include <holdfast/src.hpp>

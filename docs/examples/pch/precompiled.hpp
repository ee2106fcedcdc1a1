// Parsed once for all the examples.
#include <holdfast/holdfast.hpp>

#include <iostream>

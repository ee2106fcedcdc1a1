// How a delay grows from one failed attempt to the next.
#pragma once

#include <holdfast/base/backoff.hpp>

// One unbroken feed of a collection's changes, from a source that keeps breaking.
#pragma once

#include <holdfast/stream/subscription.hpp>

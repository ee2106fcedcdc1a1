// What policies tell an observer.
#pragma once

#include <holdfast/base/events.hpp>

// A policy's options, where they can be replaced while calls run.
#pragma once

#include <holdfast/kit/live.hpp>

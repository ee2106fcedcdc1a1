// `repeating_chore`: calls a function at intervals, on real or virtual time.
#pragma once

#include <holdfast/runtime/repeating_chore.hpp>

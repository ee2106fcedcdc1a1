// A cancellable semaphore for tasks, which is fair while its line keeps up, and a policy's way
// through it.
#pragma once

#include <holdfast/kit/permit_gate.hpp>

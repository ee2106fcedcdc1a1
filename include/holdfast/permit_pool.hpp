// A cancellable semaphore for tasks, which is fair while its line keeps up.
#pragma once

#include <holdfast/sync/permit_pool.hpp>

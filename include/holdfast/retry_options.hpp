// When to call again after a failure: for the retry policy, and for batches.
#pragma once

#include <holdfast/kit/retry_options.hpp>

// A limit on the extra load that retries and hedges add, after gRPC's retry throttling.
#pragma once

#include <holdfast/kit/retry_budget.hpp>

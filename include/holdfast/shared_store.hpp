// What a store offers when several processes share it: leases, expiry times, and news of changes.
#pragma once

#include <holdfast/kit/shared_store.hpp>
#include <holdfast/runtime/hosts.hpp>

// What a cache can keep its values in.
#pragma once

#include <holdfast/kit/store.hpp>
#include <holdfast/runtime/hosts.hpp>

// What a failure's code says of it, so that the policies treat it rightly with no predicate.
#pragma once

#include <holdfast/kit/failure_kind.hpp>

// The place of a call in a distributed trace, in the words of W3C Trace Context.
#pragma once

#include <holdfast/kit/trace_context.hpp>

// Each file here compiles as it stands. With -DMISTAKE it gives exactly one error, the library's.
// The first `expect` line is in that error's message, and the rest are in the compiler's output.

#ifndef HOLDFAST_COMPILE_FAIL_COMMON
#define HOLDFAST_COMPILE_FAIL_COMMON

#include <holdfast/actor.hpp>
#include <holdfast/batch.hpp>
#include <holdfast/holdfast.hpp>
#include <holdfast/memory_journal.hpp>

#include <boost/asio/detached.hpp>

#include <future>
#include <span>

#include "../../docs/examples/custom_stores.hpp"

using namespace holdfast;
using namespace std::chrono_literals;

struct pass {
  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    return next(ctx);
  }
};

#endif

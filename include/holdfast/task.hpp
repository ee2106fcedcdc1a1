// task<T>, the coroutine that policies are written in; sleep_for; sync_wait and async_wait.
#pragma once

#include <holdfast/runtime/hosts.hpp>

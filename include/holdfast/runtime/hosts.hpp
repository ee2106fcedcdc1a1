// Tasks, with the hosts that run them.
#pragma once

#include <holdfast/runtime/async_host.hpp>
#include <holdfast/runtime/awaitable_work.hpp>
#include <holdfast/runtime/blocking_host.hpp>
#include <holdfast/task.hpp>

#include <boost/asio/steady_timer.hpp>

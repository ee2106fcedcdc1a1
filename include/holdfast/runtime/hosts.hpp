// Tasks, with both hosts that run them and the bridge to Asio's awaitables.
#pragma once

#include <holdfast/core/rebinding.hpp>
#include <holdfast/core/sleep.hpp>
#include <holdfast/runtime/async_wait.hpp>
#include <holdfast/runtime/awaitable_work.hpp>
#include <holdfast/runtime/blocking_host.hpp>
#include <holdfast/runtime/io_loop.hpp>

#include <boost/asio/steady_timer.hpp>  // So that both modes give a program the same names.

// Hosts, workers and timers.
#include <holdfast/repeating_chore.ipp>
#include <holdfast/runtime/async_host.ipp>
#include <holdfast/runtime/awaitable_mark.ipp>
#include <holdfast/runtime/awaitable_work.ipp>
#include <holdfast/runtime/background.ipp>
#include <holdfast/runtime/background_task.ipp>
#include <holdfast/runtime/blocking_host.ipp>
#include <holdfast/runtime/elastic_pool.ipp>
#include <holdfast/runtime/executor_facts.ipp>
#include <holdfast/runtime/joinable_loop.ipp>
#include <holdfast/runtime/loop_state.ipp>
#include <holdfast/runtime/loops.ipp>
#include <holdfast/runtime/remote_work.ipp>
#include <holdfast/runtime/side_loop.ipp>
#include <holdfast/runtime/worker_work.ipp>
#include <holdfast/testing/virtual_time.ipp>
#include <holdfast/workers.ipp>

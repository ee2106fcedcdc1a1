// The compiled core: one file of a program that defines HOLDFAST_COMPILED includes this.
#pragma once

#ifndef HOLDFAST_COMPILED
#error "holdfast: <holdfast/src.hpp> is the compiled core: define HOLDFAST_COMPILED in every file."
#endif

#include <holdfast/actor/lifecycle.ipp>
#include <holdfast/actor/supervision.ipp>
#include <holdfast/actor/system.ipp>
#include <holdfast/actor/turns.ipp>
#include <holdfast/base/failure.ipp>
#include <holdfast/base/require.ipp>
#include <holdfast/circuit_breaker/circuit.ipp>
#include <holdfast/core/context.ipp>
#include <holdfast/core/generation.ipp>
#include <holdfast/core/sleep.ipp>
#include <holdfast/core/stop_scope.ipp>
#include <holdfast/core/term_sheet.ipp>
#include <holdfast/kit/cache_setbacks.ipp>
#include <holdfast/kit/live.ipp>
#include <holdfast/kit/run_table.ipp>
#include <holdfast/kit/store_state.ipp>
#include <holdfast/kit/tag_book.ipp>
#include <holdfast/memory/adaptive_order.ipp>
#include <holdfast/memory/ghost_table.ipp>
#include <holdfast/memory/lru_order.ipp>
#include <holdfast/memory/memory_store.ipp>
#include <holdfast/memory/shard.ipp>
#include <holdfast/memory/sweeping.ipp>
#include <holdfast/pipeline/background_call.ipp>
#include <holdfast/pipeline/key_gathering.ipp>
#include <holdfast/prometheus_metrics.ipp>
#include <holdfast/prometheus_metrics/gauge_table.ipp>
#include <holdfast/prometheus_metrics/metric_series.ipp>
#include <holdfast/rate_limit/token_line.ipp>
#include <holdfast/runtime/async_host.ipp>
#include <holdfast/runtime/awaitable_mark.ipp>
#include <holdfast/runtime/awaitable_work.ipp>
#include <holdfast/runtime/background.ipp>
#include <holdfast/runtime/background_task.ipp>
#include <holdfast/runtime/blocking_host.ipp>
#include <holdfast/runtime/elastic_pool.ipp>
#include <holdfast/runtime/executor_facts.ipp>
#include <holdfast/runtime/hosted_work.ipp>
#include <holdfast/runtime/joinable_loop.ipp>
#include <holdfast/runtime/loop_pump.ipp>
#include <holdfast/runtime/loop_state.ipp>
#include <holdfast/runtime/loops.ipp>
#include <holdfast/runtime/remote_work.ipp>
#include <holdfast/runtime/repeating_chore.ipp>
#include <holdfast/runtime/side_loop.ipp>
#include <holdfast/runtime/timer_service.ipp>
#include <holdfast/runtime/worker_work.ipp>
#include <holdfast/runtime/workers.ipp>
#include <holdfast/sync/nested_wait.ipp>
#include <holdfast/sync/permit_pool.ipp>
#include <holdfast/testing/virtual_time.ipp>

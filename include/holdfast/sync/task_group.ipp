#pragma once

#include <holdfast/sync/task_group.hpp>

namespace holdfast {

task_group::~task_group() = default;

task_group::task_group(context& ctx) noexcept : task_scope(ctx) {}

void task_group::start(task<void> work) { launch(std::move(work)); }

task<void> task_group::join() {
  if (!have_all_ended()) co_await all_ended();
  take_all();
}

}  // namespace holdfast

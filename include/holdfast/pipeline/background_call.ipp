#pragma once

#include <holdfast/core/generation.hpp>
#include <holdfast/core/surroundings.hpp>
#include <holdfast/pipeline/background_call.hpp>
#include <holdfast/runtime/async_host.hpp>
#include <holdfast/workers.hpp>

#include <list>

namespace holdfast::detail {

class background_call : pinned {
 public:
  background_call(context& ctx, std::function<task<void>(context&)> work)
      : key_(ctx.key()),
        runs_(inner::call(ctx).runs),
        env_(ctx.env()),
        limit_(inner::scope(ctx).tightest_deadline().limit),
        work_(std::move(work)) {
    for (const auto* each = inner::around(ctx).observers; each != nullptr; each = each->outer) {
      if (each->outlives_call) observers_.emplace_front(each->observer, each->sees_scopes);
    }
  }

  task<void> run() {
    context& root = co_await current_context();
    event turn = event_in(root);
    co_await turn.pass();  // Its host may have started it on the caller's stack.

    const generation::member counted;
    call_state state{
        .key = key_, .runs = runs_, .generation = counted.number(), .is_background = true};
    context whole = inner::for_call(root, env_, state);
    context inside = whole.child(limit_);
    std::list<observation> observed;
    for (const auto& each : observers_)
      observed.emplace_back(inside, each.first, each.second, true);
    task<void> work = run_in(inside, work_(inside));
    co_await std::move(work);
  }

 private:
  const left_behind counted_;  // First, so that it goes last.
  const std::string key_;
  const run_group runs_;
  const environment env_;
  const time_limit limit_;
  std::list<std::pair<event_observer, bool>> observers_;
  const std::function<task<void>(context&)> work_;
};

void start_background_call(context& ctx, std::function<task<void>(context&)> work) {
  const auto call = std::make_shared<background_call>(ctx, std::move(work));
  make_recycled<async_host>(asio_host::of(ctx).executor(ctx.env()), std::stop_token(),
                            inheritance{.values = kept_values(lent_values(inner::values(ctx)))})
      ->launch(hosted(call->run(), [call] {}));
}

}  // namespace holdfast::detail

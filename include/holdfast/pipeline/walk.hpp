// A call's way from one place in its pipeline inward, and out again.
//
// A walk enters one policy after another, as plain functions, until one of them gives a coroutine
// or the operation is reached. It awaits that, and then leaves them in reverse, all around one slot
// for the result. It has no frame of its own, and a coroutine's `next` starts another walk.
#pragma once

#include <holdfast/core/passage.hpp>
#include <holdfast/pipeline/operation_ref.hpp>

namespace holdfast::detail {

class chain;

/// What the engine knows of a policy's type. Either function may be null.
struct stage {
  void (*enter)(void* policy, passage&) = nullptr;
  void (*leave)(void* policy, passage&, any_result&) = nullptr;
  bool takes_no_time = false;
};

struct held_policy {
  void* policy = nullptr;  ///< Null for one that is left out.
  std::shared_ptr<void> holder{};
};

/// One call's policies, up to `end`, and its operation.
struct route {
  const chain* owner;  ///< Null where the policies belong to no pipeline.
  const held_policy* policies;
  const stage* const* stages;
  std::size_t end;
  const value_kind* value;
  operation_ref op;
};

class walk : pinned {
 public:
  explicit walk(any_next from) noexcept : from_(from), state_(from.way->value) {}
  ~walk();

  /// As `driver::start`.
  bool start(context& ctx, callback on_end) noexcept;

  any_result& outcome() noexcept { return state_.slot.outcome; }

 private:
  void go_in(context& first);
  bool enter(const stage& into, void* policy, any_next next, context*& ctx);
  void attempt(context& ctx);
  bool go_out() noexcept;
  void collect() noexcept;
  void leave(passage& left) noexcept;
  void resume() noexcept;

  const any_next from_;
  walk_state state_;
  callback on_end_;
  passage* innermost_ = nullptr;
  context* attempting_ = nullptr;  // Set while the operation runs in place.
  std::optional<operation_argument> argument_;
  bool is_in_time_ =
      false;  // The attempt has ended before any limit, and no time has passed since.
};

template <class T>
task<result<T>> walk_on(any_next from) {
  walk rest(from);
  co_await started<walk>{&rest};
  co_return unboxing{rest.outcome()};
}

/// The `next` of a policy that is compiled for each type of value.
template <class T, bool has_runs = false>
struct typed_next {
  using value_type = T;
  static constexpr bool has_run_table = has_runs;

  task<result<T>> operator()(context& ctx) const { return run_in(ctx, walk_on<T>(rest)); }

  /// As `any_next::leave_behind`.
  bool leave_behind(context& ctx, std::function<task<void>(context&, typed_next)> work) const {
    return rest.leave_behind(ctx, [work = std::move(work)](context& behind, any_next own) {
      return work(behind, {own});
    });
  }

  any_next rest;
};

}  // namespace holdfast::detail

// One call's way in and out of a policy that is a pair of plain functions.
#pragma once

#include <holdfast/base/require.hpp>
#include <holdfast/core/any_task.hpp>
#include <holdfast/core/next.hpp>

namespace holdfast {

namespace detail {

struct stage;
class walk;

/// What all the passages of one walk share.
struct walk_state {
  explicit walk_state(const value_kind* kind) noexcept : slot(kind) {}

  result_slot slot;
  any_task work;                       ///< What must end before the walk goes outward.
  time_point now = time_point::min();  ///< The latest reading of the clock, while that is good.
  bool is_refused = false;
};

}  // namespace detail

/// What `enter` and `leave` are given. It lives until the call has left the policy.
class passage : public detail::recycled, detail::pinned {
 public:
  /// The context that the policy was called in.
  context& outer() const noexcept { return outer_; }

  /// The one that the policies inside it run in: the child, if there is one.
  context& inside() noexcept { return child_ != nullptr ? *child_ : outer_; }

  /// Makes that child, once.
  HOLDFAST_HOT context& make_child() { return child_with({}); }

  /// The same with a limit. What ends after that, or after a stop, is discarded as by `within`.
  HOLDFAST_HOT context& make_child(const time_limit& limit) {
    if (limit.after != forever && walk_.now == time_point::min()) walk_.now = outer_.now();
    context& child = child_with(limit);
    has_limit_ = true;
    return child;
  }

  /// Keeps a `State`, which need not be movable, for `leave` to find with `kept`.
  template <class State, class... Args>
  State& keep(Args&&... args) {
    const auto make = [&] {
      if constexpr (std::constructible_from<State, Args...> && !std::is_aggregate_v<State>) {
        return State(std::forward<Args>(args)...);
      } else {
        return State{std::forward<Args>(args)...};
      }
    };
    const auto construct = [](void* to, const void* from) {
      ::new (to) State((*static_cast<decltype(make)*>(from))());
    };
    kept_ = boxed_value(detail::kind_of<State, false>, construct, &make);
    return *static_cast<State*>(kept_.address());
  }

  /// Throws `std::logic_error` if it has kept no `State`.
  template <class State>
  State& kept() {
    if (kept_.as<State>() == nullptr) refuse_state(typeid(State));
    return *static_cast<State*>(kept_.address());
  }

  /// For `enter`: the call goes no further in, and fails with `error`. `leave` is not called.
  void refuse(const failure& error) noexcept {
    walk_.slot.set_error(error);
    walk_.is_refused = true;
  }

  /// For a call that has to wait after all: its result is that of `rest`, which may use `next()`.
  /// After `enter` has called this, nothing else goes on, and `leave` is not called.
  void finish_with(any_step rest) noexcept;

  /// Throws `std::logic_error` unless `T` is the type of the call's value.
  template <class T>
  void finish_with(task<result<T>> rest) {
    if (walk_.slot.kind->type != typeid(stored_t<T>)) refuse_value(typeid(stored_t<T>));
    walk_.work.hold(std::move(rest));
  }

  const any_next& next() const noexcept { return next_; }

 private:
  friend detail::walk;

  passage(detail::walk_state& walk, const detail::stage& stage, void* policy, any_next next,
          context& outer, passage* around) noexcept
      : walk_(walk), stage_(stage), policy_(policy), next_(next), outer_(outer), around_(around) {}

  HOLDFAST_HOT ~passage() {
    if (kept_) kept_ = {};  // First, as it may point to the child.
    if (child_ != nullptr) child_->~context();
  }

  HOLDFAST_HOT context& child_with(const time_limit& limit) {
    if (child_ != nullptr) throw std::logic_error("holdfast: make_child() is called twice");
    child_ = ::new (child_room_.data()) context(detail::inner::child_at(outer_, limit, walk_.now));
    return *child_;
  }

  [[noreturn]] void refuse_value(const std::type_info& given) const;
  [[noreturn]] static void refuse_state(const std::type_info& wanted);

  detail::walk_state& walk_;
  const detail::stage& stage_;
  void* const policy_;
  const any_next next_;
  context& outer_;
  passage* const around_;
  bool is_to_leave_ = false;
  bool has_limit_ = false;
  alignas(context) std::array<std::byte, sizeof(context)> child_room_;
  context* child_ = nullptr;
  boxed_value kept_;
};

}  // namespace holdfast

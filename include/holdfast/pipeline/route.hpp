// One call's way through a chain's policies.
#pragma once

#include <holdfast/pipeline/awaitable_operation.hpp>
#include <holdfast/pipeline/background_call.hpp>
#include <holdfast/pipeline/chain.hpp>
#include <holdfast/pipeline/followed_attempt.hpp>

#include <boost/mp11/algorithm.hpp>

namespace holdfast::detail {

/// The rest of a route, from one place on.
template <class T>
struct way_on : step_maker<result<T>> {
  /// Gives the same on a copy that owns its policies and its operation; null if that is borrowed.
  std::shared_ptr<const way_on> (*keep)(const way_on&) = nullptr;
};

/// Every policy's `next`. It names no chain, so a policy is compiled once for each `T`.
template <class T, bool has_runs>
struct next_step {
  using value_type = T;
  static constexpr bool has_run_table = has_runs;

  task<result<T>> operator()(context& ctx) const noexcept { return driver::later(*entry, ctx); }

  /// For a policy that declares `leaves_work_behind`: runs `work` as a background call, with a
  /// `next` of its own. False, and nothing runs, if the operation is borrowed.
  bool leave_behind(context& ctx, std::function<task<void>(context&, next_step)> work) const {
    const auto kept = entry->keep != nullptr ? entry->keep(*entry) : nullptr;
    if (!kept) return false;
    // The members of a pair go in reverse, and `work` may point into the policies.
    start_background_call(ctx, [both = std::pair(kept, std::move(work))](context& behind) {
      return both.second(behind, {both.first.get()});
    });
    return true;
  }

  const way_on<T>* entry;
};

template <class Chain, std::size_t At>
using policy_at = boost::mp11::mp_at_c<typename Chain::policy_types, At>;

/// It goes through the policies from `First` up to `End`, and then to an operation. It holds every
/// `next`, so that a policy's coroutine may take its own by reference as safely as by value.
template <class Chain, class T, std::size_t First = 0, std::size_t End = Chain::size,
          class Indices = std::make_index_sequence<End - First + 1>>
class route;

template <class Chain, class T, std::size_t First, std::size_t End, std::size_t... Index>
class route<Chain, T, First, End, std::index_sequence<Index...>> : pinned {
 public:
  route(Chain& policies, operation_ref<T> op) noexcept
      : chain_(policies), op_(op), stages_(stage<Index>(*this)...) {
    ((hana::at_c<Index>(stages_).onward.entry = &hana::at_c<Index>(stages_)), ...);
  }

  task<result<T>> start(context& ctx) const { return hana::at_c<0>(stages_).onward(ctx); }

 private:
  template <std::size_t At>
  struct stage : way_on<T> {
    explicit stage(const route& of) noexcept : way_on<T>{{&begin}}, path(&of) {
      if constexpr (At > 0) {
        if constexpr (leaves_work_behind<policy_at<Chain, First + At - 1>>) this->keep = &copy;
      }
    }

    static task<result<T>> begin(const step_maker<result<T>>& self, context& ctx) {
      return static_cast<const stage&>(self).path->template enter<At>(ctx);
    }

    static std::shared_ptr<const way_on<T>> copy(const way_on<T>& self) {
      const route& from = *static_cast<const stage&>(self).path;
      operation_ref<T> op = from.op_;
      const std::shared_ptr<void> owner = op.keep();
      if (!owner) return nullptr;
      const auto* const kept = new route(from.chain_, op);
      return {
          &hana::at_c<At>(kept->stages_),
          [kept, owner, policies = from.chain_.shared_from_this()](const void*) { delete kept; }};
    }

    const route* path;
    next_step<T, Chain::shares_values> onward{};
  };

  template <std::size_t At>
  task<result<T>> enter(context& ctx) const {
    try {
      if constexpr (First + At < End) {
        return chain_.template at<First + At>()(ctx, hana::at_c<At + 1>(stages_).onward);
      } else if constexpr (Chain::is_followed) {
        return attempt_for(op_.is_attempt() ? inner::around(ctx).observers : nullptr, ctx, op_);
      } else {
        return op_(ctx);
      }
    } catch (...) {  // From a policy that is no coroutine.
      return throwing<result<T>>(std::current_exception());
    }
  }

  Chain& chain_;
  operation_ref<T> op_;
  hana::basic_tuple<stage<Index>...> stages_;
};

}  // namespace holdfast::detail

// The typed half of an actor: its state, and the calls of the user's functions.
#pragma once

#include <holdfast/actor/ref.hpp>
#include <holdfast/core/operation.hpp>
#include <holdfast/pipeline/checks.hpp>
#include <holdfast/task.hpp>

namespace holdfast::detail {

struct no_state {};

template <class Context, class Function, class... Args>
concept callable_in_context =
    std::invocable<Function&, Args...> || std::invocable<Function&, Args..., const Context&>;

/// Calls `function(args...)`, and adds the context only if it needs that.
template <class Context, class Function, class... Args>
  requires callable_in_context<Context, Function, Args...>
auto call_in_context(const Context& ctx, Function& function, Args&&... args) {
  if constexpr (std::invocable<Function&, Args...>) {
    return function(std::forward<Args>(args)...);
  } else {
    return function(std::forward<Args>(args)..., ctx);
  }
}

/// The message is lent where the handler allows it, so that a supervisor still sees it whole.
template <class Context, class Handler, class Message, class... State>
  requires callable_in_context<Context, Handler, State&..., Message&> ||
           callable_in_context<Context, Handler, State&..., Message>
auto call_handler(const Context& ctx, Handler& handler, Message& message, State&... state) {
  if constexpr (callable_in_context<Context, Handler, State&..., Message&>) {
    return call_in_context(ctx, handler, state..., message);
  } else {
    return call_in_context(ctx, handler, state..., std::move(message));
  }
}

template <class Context, class Handler, class Message, class... State>
using handler_result_t =
    decltype(call_handler(std::declval<const Context&>(), std::declval<Handler&>(),
                          std::declval<Message&>(), std::declval<State&>()...));

/// Whether it takes the message, and gives nothing or a `Gives`.
template <class Gives, class Context, class Handler, class Message, class... State>
concept handles =
    std::is_void_v<value_in_t<handler_result_t<Context, Handler, Message, State...>>> ||
    std::convertible_to<value_in_t<handler_result_t<Context, Handler, Message, State...>>, Gives>;

/// A coroutine handler of the library's own, which can do without a task while it `is_ready`.
struct with_shortcuts {};

template <class Handler, class State, class Message>
concept has_shortcut =
    std::derived_from<Handler, with_shortcuts> &&
    requires(Handler& handler, State& state, Message& message) { handler.at_once(state, message); };

template <class Init, class... Messages>
using state_of_t = value_in_t<decltype(call_in_context(
    std::declval<const actor_context<Messages...>&>(), std::declval<Init&>()))>;

template <class Init, class Handler, class... Messages>
class behaviour final : public cell {
  using state_type = state_of_t<Init, Messages...>;
  using context_type = actor_context<Messages...>;
  static constexpr bool is_stateless = std::same_as<state_type, no_state>;

 public:
  behaviour(std::shared_ptr<system_state> system, actor_options options, Init init, Handler handler)
      : cell(std::move(system), options, letters_),
        letters_(options.mailbox_size),
        init_(std::move(init)),
        handler_(std::move(handler)) {}

 private:
  template <class Message>
  auto call(const context_type& ctx, Message& message) {
    if constexpr (is_stateless) {
      return call_handler(ctx, std::as_const(*handler_), message);
    } else {
      return call_handler(ctx, *handler_, message, *state_);
    }
  }

  void start() override {
    const context_type ctx(shared_from_this());
    if constexpr (coroutine<decltype(call_in_context(ctx, *init_))>) {
      launch(start_as_task());
    } else {
      conclude_start(outcome_of([&] { return call_in_context(ctx, *init_); }));
    }
  }

  task<void> start_as_task() {
    const context_type ctx(shared_from_this());
    const auto make = [&] { return call_in_context(ctx, *init_); };
    conclude_start(co_await awaited_outcome_of(make));
  }

  void conclude_start(result<state_type> made) {
    if (!made) return crashed({nullptr, {}, made.error()});
    state_.emplace(std::move(*made));
    started();
  }

  bool handle(std::size_t index) override {
    bool has_ended = true;
    letters_.open(index, [&](auto& message, question_ptr& asked) {
      if (admits(asked, any_value::of(message))) has_ended = handle_message(message);
    });
    return has_ended;
  }

  bool handle(const envelope& timed) override {
    return boost::mp11::mp_with_index<sizeof...(Messages)>(timed.tag, [&](auto tag) {
      using message = boost::mp11::mp_at<std::variant<Messages...>, decltype(tag)>;
      return handle_message(*static_cast<message*>(timed.message));
    });
  }

  template <class Message>
  bool handle_message(Message& message) {
    if constexpr (has_shortcut<Handler, state_type, Message>) {
      if (handler_->is_ready(*state_)) {
        conclude(message, outcome_of([&] { return handler_->at_once(*state_, message); }));
        return true;
      }
    }
    if constexpr (is_stateless || coroutine<decltype(call(context_type(nullptr), message))>) {
      launch(handle_as_task(std::move(message)));
      return false;
    } else {
      constexpr bool needs_no_context = std::invocable<Handler&, state_type&, Message&>;
      const context_type ctx(needs_no_context ? nullptr : shared_from_this());
      conclude(message, outcome_of([&] { return call(ctx, message); }));
      return true;
    }
  }

  template <class Message>
  task<void> handle_as_task(Message message) {
    const context_type ctx(shared_from_this());
    const auto run = [&] { return call(ctx, message); };
    auto outcome = co_await awaited_outcome_of(run);
    conclude(message, std::move(outcome));
  }

  template <class Message, class Next>
  void conclude(Message& message, result<Next>&& outcome) {
    if (!outcome) [[unlikely]] {
      auto kept = std::make_shared<Message>(std::move(message));
      const any_value shown = any_value::of(*kept);
      crashed({std::move(kept), shown, outcome.error()});
    } else if constexpr (!std::is_void_v<Next>) {
      state_.emplace(std::move(*outcome));
    }
  }

  any_value state() const noexcept override {
    return state_ && !is_stateless ? any_value::of(*state_) : any_value();
  }

  void forget(bool for_good) noexcept override {
    state_.reset();
    if (!for_good) return;
    init_.reset();
    handler_.reset();
  }

  mailbox_of<Messages...> letters_;
  std::optional<Init> init_;
  std::optional<Handler> handler_;
  std::optional<state_type> state_;
};

template <class... Messages, class Init, class Handler>
actor_ref<Messages...> spawn_cell(const actor_parent& parent, Init init, Handler handler,
                                  actor_options options) {
  const cell_ptr& above = ref_access::cell_of(parent);
  if (!above) return {};
  cell_ptr actor = std::make_shared<behaviour<Init, Handler, Messages...>>(
      above->system(), std::move(options), std::move(init), std::move(handler));
  actor->enter(above);
  return ref_access::to<actor_ref<Messages...>>(std::move(actor));
}

/// For an actor of the library's own that goes on after `error`.
inline task<void> report_unless_stopped(actor_context<> actor, failure error) {
  const context& ctx = co_await current_context();
  if (!ctx.stop_requested()) ref_access::cell_of(actor)->report({}, error, directive::resume);
}

template <class Gives, class Handler, class States, class... Messages>
struct handler_check;

template <class Gives, class Handler, class... State, class... Messages>
struct handler_check<Gives, Handler, std::tuple<State...>, Messages...> {
  template <class Message>
  static constexpr bool fits =
      handles<Gives, actor_context<Messages...>, Handler, Message, State...>;

  using type = first_mistake<
      mistake::when<!fits<Messages>, mistake::unhandled_message<Handler, Messages>>...>;
};

/// `States` is a tuple of the state, or of nothing.
template <class Gives, class Handler, class States, class... Messages>
using handler_mistake = typename handler_check<Gives, Handler, States, Messages...>::type;

template <class State>
struct copy_of {
  State operator()() const { return initial; }
  State initial;
};

}  // namespace holdfast::detail

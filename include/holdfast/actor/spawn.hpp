// Starting and stopping actors.
#pragma once

#include <holdfast/actor/system.hpp>
#include <holdfast/pipeline/checks.hpp>

namespace holdfast {

/// Joins lambdas into one handler.
template <class... Handlers>
struct overloaded : Handlers... {
  using Handlers::operator()...;
};
template <class... Handlers>
overloaded(Handlers...) -> overloaded<Handlers...>;

/// What an actor can be spawned under: a system, a reference or a context.
class actor_parent {
 public:
  actor_parent(const actor_system& system) noexcept : actor_parent(system.root()) {}
  actor_parent(const actor_context<>& ctx) noexcept : cell_(detail::ref_access::cell_of(ctx)) {}

  template <class... Messages>
  actor_parent(const actor_ref<Messages...>& ref) noexcept
      : cell_(detail::ref_access::cell_of(ref)) {}

 private:
  friend detail::ref_access;
  detail::cell_ptr cell_;
};

namespace detail {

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

}  // namespace detail

/// Starts an actor that takes the messages `First, Rest...`, one at a time.
/// `initial` is its state, or a function that makes it, may take the context and may await.
/// `handler(state, message)` may take the context too, and may be a coroutine. It returns the next
/// state, or changes the state in place and returns nothing. A throw or a failure is a crash.
template <class First, class... Rest, class Initial, class Handler>
actor_ref<First, Rest...> spawn(const actor_parent& parent, Initial initial, Handler handler,
                                actor_options options = {}) {
  using ctx = actor_context<First, Rest...>;
  if constexpr (detail::callable_in_context<ctx, Initial>) {
    using state = detail::state_of_t<Initial, First, Rest...>;
    if constexpr (mistake::report<
                      detail::handler_mistake<state, Handler, std::tuple<state>, First, Rest...>>) {
      options = checked(std::move(options));
      options.max_concurrent = 1;
      return detail::spawn_cell<First, Rest...>(parent, std::move(initial), std::move(handler),
                                                std::move(options));
    }
  } else if constexpr (mistake::report<mistake::when<!std::copy_constructible<Initial>,
                                                     mistake::state_not_copyable<Initial>>>) {
    return spawn<First, Rest...>(parent, detail::copy_of<Initial>{std::move(initial)},
                                 std::move(handler), std::move(options));
  }
  return {};
}

/// Starts an actor with no state. Up to `max_concurrent` calls of `handler(message)` overlap.
template <class First, class... Rest, class Handler>
actor_ref<First, Rest...> spawn_stateless(const actor_parent& parent, Handler handler,
                                          actor_options options = {}) {
  if constexpr (mistake::report<detail::handler_mistake<detail::no_state, const Handler,
                                                        std::tuple<>, First, Rest...>>) {
    if (!options.on_crash) options.on_crash = [](const auto&...) { return directive::resume; };
    return detail::spawn_cell<First, Rest...>(parent, detail::copy_of<detail::no_state>{},
                                              std::move(handler), checked(std::move(options)));
  }
  return {};
}

/// Stops an actor and its subtree, children first. It takes no more messages from now on. An entity
/// loses no message, and is started again by the next.
inline void stop(const actor_ref<>& actor, stop_mode mode = stop_mode::now) {
  const detail::cell_ptr& target = detail::ref_access::cell_of(actor);
  if (!target) return;
  if (target->is_entity()) {
    target->ask_to_leave(false);
  } else {
    mode == stop_mode::now ? target->stop() : target->drain();
  }
}

/// Stops it now, and gives `cause` to those who query it or wait for it.
inline void stop(const actor_ref<>& actor, const failure& cause) {
  const detail::cell_ptr& target = detail::ref_access::cell_of(actor);
  target && !target->is_entity() ? target->stop(&cause) : stop(actor);
}

/// Ends after the actor's `after_stop`, with the failure that stopped it, if one did.
inline task<result<void>> until_stopped(actor_ref<> actor) {
  const detail::cell_ptr& target = detail::ref_access::cell_of(actor);
  if (!target) co_return result<void>::success();
  co_return co_await with_environment(target->system()->env, target->until_stopped());
}

}  // namespace holdfast

// How a message, an ask or a timer gets to an actor.
#pragma once

#include <holdfast/actor/behaviour.hpp>

namespace holdfast::detail {

template <class Given, class Message>
concept converts_whole = std::convertible_to<Given, Message> && requires {
  Message{std::declval<Given>()};  // Braces refuse narrowing.
};

/// The message that `Given` is, or else the only one that it converts to; or `void`.
template <class Given, class... Messages>
using message_for = std::conditional_t<
    among<std::remove_cvref_t<Given>, Messages...>, std::remove_cvref_t<Given>,
    std::conditional_t<(0 + ... + int{converts_whole<Given, Messages>}) == 1,
                       first_other_than<void, std::conditional_t<converts_whole<Given, Messages>,
                                                                 Messages, void>...>,
                       void>>;

template <class Given, class... Messages>
using message_mistake =
    mistake::when<std::is_void_v<message_for<Given, Messages...>>,
                  mistake::not_a_message<std::remove_cvref_t<Given>, Messages...>>;

template <class Message, class Ref>
std::optional<failure> deliver(const Ref& actor, Message message, bool needs_no_room = false,
                               const question_ptr* asked = nullptr) {
  const cell_ptr& target = ref_access::cell_of(actor);
  if (!target) return failure(errc::actor_stopped);
  std::optional<failure> refusal =
      target->deliver({ref_access::tag_of<Message>(actor),
                       static_cast<void*>(std::addressof(message)), needs_no_room, asked},
                      any_value::of(message));
  if (refusal) [[unlikely]] {
    const dropping replies(*refusal);
    [[maybe_unused]] const Message refused = std::move(message);
  }
  return refusal;
}

template <class Message>
task<result<void>> deliver_when_room(actor_ref<Message> actor, Message message) {
  const cell_ptr& target = ref_access::cell_of(actor);
  if (!target) co_return failure(errc::actor_stopped);
  const envelope given{ref_access::tag_of<Message>(actor),
                       static_cast<void*>(std::addressof(message))};
  co_return co_await with_environment(target->env(),
                                      target->deliver_when_room(given, any_value::of(message)));
}

template <bool is_awaited, class Given, class... Messages>
task<result<void>> start_send(const actor_ref<Messages...>& actor, Given&& message) {
  // A move-only message must come as an rvalue, and a moved name looks just like a temporary.
  using found = first_mistake<message_mistake<Given, Messages...>,
                              temporary_mistake<Given, is_awaited && risky_aggregate<Given>>>;
  if constexpr (mistake::report<found>) {
    return as_step(
        deliver_when_room<message_for<Given, Messages...>>(actor, std::forward<Given>(message)));
  } else {
    std::terminate();
  }
}

struct deduced {};

template <class Made, class Reply>
typename std::remove_cvref_t<Reply>::value_type reply_value(std::function<Made(Reply)>);

template <class Reply, class Make>
struct reply_type : std::type_identity<Reply> {};
template <class Make>
struct reply_type<deduced, Make> {
  using type = decltype(reply_value(std::function(std::declval<Make>())));
};

/// `Reply` if it is given, and else what the parameter of `Make` says.
template <class Reply, class Make>
using reply_t = typename reply_type<Reply, std::decay_t<Make>>::type;

template <class T, class Message, class Make>
task<result<T>> converse(actor_ref<Message> actor, Make make, time_span timeout) {
  const cell_ptr& target = ref_access::cell_of(actor);
  if (!target) co_return failure(errc::actor_stopped);
  context& ctx = co_await current_context();
  if (ctx.stop_requested()) co_return ctx.stop_failure();
  const environment& env = target->env();
  const bool shares_clock = ctx.env().simulation() == env.simulation();
  const question_ptr asked = make_recycled<question>(
      env.now(), timeout, shares_clock ? time_span(ctx.remaining()) : forever);
  awaited_reply<T> answer;
  const std::optional<failure> refusal = deliver<Message>(
      actor, make(answer.sender()), false, target->handles_late_asks() ? nullptr : &asked);
  if (refusal) co_return *refusal;

  // The actor may come to the message before this task has woken from a stop.
  const stop_watch watch(inner::scope(ctx), callback::to<&question::give_up>(*asked));
  result<T> outcome = co_await with_environment(env, answer.wait(timeout));
  target->note_end_of(*asked,
                      outcome || !(ctx.stop_requested() || env.passed(asked->times_out_at)));
  const question::refusal refused = asked->refused;
  if (outcome || refused == question::refusal::none) co_return outcome;
  if (ctx.stop_requested()) co_return ctx.stop_failure();
  if (refused == question::refusal::behind) co_return too_far_behind();
  co_return failure(errc::timeout, timeout, nullptr);
}

template <class T, bool is_awaited, class Make, class... Messages>
task<result<T>> start_query(const actor_ref<Messages...>& actor, Make&& make, time_span timeout) {
  require_positive("the query's timeout", timeout);
  using made = std::invoke_result_t<std::decay_t<Make>&, reply<T>>;
  using found =
      first_mistake<message_mistake<made, Messages...>, passing_mistake<Make, is_awaited>>;
  if constexpr (mistake::report<found>) {
    return as_step(
        converse<T, message_for<made, Messages...>>(actor, std::forward<Make>(make), timeout));
  } else {
    std::terminate();
  }
}

template <bool repeats, class Given, class... Messages>
bool start_timer(const actor_ref<Messages...>& actor, std::string name, time_span span,
                 Given&& given) {
  if constexpr (mistake::report<message_mistake<Given, Messages...>>) {
    using message = message_for<Given, Messages...>;
    const cell_ptr& target = ref_access::cell_of(actor);
    if (!target) return false;
    timed_message timed{ref_access::tag_of<message>(actor)};
    auto kept = std::make_shared<message>(std::forward<Given>(given));
    if constexpr (repeats) {
      timed.make = [kept] { return std::make_shared<message>(std::as_const(*kept)); };
      timed.every = span;
    } else {
      timed.make = [kept] { return kept; };
    }
    return target->set_timer(std::move(name), span, std::move(timed));
  }
  return false;
}

}  // namespace holdfast::detail

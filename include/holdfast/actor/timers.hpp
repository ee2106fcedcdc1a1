// Messages that an actor gets later, or again and again. They end with its state: at a reset too.
#pragma once

#include <holdfast/actor/messaging.hpp>

namespace holdfast {

namespace detail {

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

}  // namespace detail

/// The actor gets `message` after `delay`, in place of any other under that name. False if it is
/// stopping or being reset.
template <class Given, class... Messages>
bool send_after(const actor_ref<Messages...>& actor, std::string name, time_span delay,
                Given&& message) {
  return detail::start_timer<false>(actor, std::move(name), std::max(delay, time_span()),
                                    std::forward<Given>(message));
}

/// The same, with a copy of `message` after each `interval`.
template <class Given, class... Messages>
  requires std::copy_constructible<std::remove_cvref_t<Given>>
bool send_every(const actor_ref<Messages...>& actor, std::string name, time_span interval,
                Given&& message) {
  require_positive("send_every's interval", interval);
  return detail::start_timer<true>(actor, std::move(name), interval, std::forward<Given>(message));
}

/// No handler starts on that timer's message from now on. False if there is no such timer.
inline bool cancel_timer(const actor_ref<>& actor, std::string_view name) {
  const detail::cell_ptr& target = detail::ref_access::cell_of(actor);
  return target && target->cancel_timer(name);
}

}  // namespace holdfast

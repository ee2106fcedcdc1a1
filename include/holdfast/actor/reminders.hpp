// How a persistent actor comes to look at a durable timer when it is due.
//
// A reminder is a `timer_due` with only a name, and promises nothing: the actor reads the timer,
// and handles it only if it is there and due. So one too many does no harm.
#pragma once

#include <holdfast/actor.hpp>
#include <holdfast/actor/event_source.hpp>

namespace holdfast::detail {

inline calendar_time calendar_now(const actor_context<>& ctx) noexcept {
  return calendar_now(ref_access::cell_of(ctx)->env());
}

struct no_reminders {};

/// For an actor that stays live, and is its key's only writer.
struct own_reminders {
  static constexpr std::chrono::seconds retry{5};

  static std::string family() { return {}; }

  /// Nothing if the timer is gone.
  static void expect(const actor_context<>& ctx, const std::string& name,
                     std::optional<calendar_time> due) {
    const std::string own_name = "holdfast durable timer\n" + name;
    if (due) {
      send_after(ctx.self().as<timer_due>(), own_name, *due - calendar_now(ctx), timer_due{name});
    } else {
      cancel_timer(ctx.self(), own_name);
    }
  }

  /// For a timer whose state is not known.
  static void doubt(const actor_context<>& ctx, const std::string& name) {
    expect(ctx, name, calendar_now(ctx) + retry);
  }
};

}  // namespace holdfast::detail

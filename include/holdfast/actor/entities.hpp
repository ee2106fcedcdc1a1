// A family of persistent actors, each known by an id, and live only while it is needed.
#pragma once

#include <holdfast/actor/family_reminders.hpp>
#include <holdfast/actor/journal_writer.hpp>
#include <holdfast/actor/roster.hpp>

namespace holdfast {

namespace detail {

struct entity_directory {
  cell_ptr find(std::string_view id, const cell_ptr& parent) const {
    require_size("an entity's id", id, longest_id);
    return members->find(id, parent, make);
  }

  std::shared_ptr<roster> members;
  roster::maker make;
  std::size_t longest_id;
};

/// The message stays whole, so that a command which lost to another writer can be decided again.
template <class Writer, class Handler>
struct entity_handler : with_shortcuts {
  static constexpr int most_tries = 10;

  template <class Message, class Context>
  task<void> operator()(Writer& writer, const Message& message, const Context& ctx) const {
    if constexpr (std::same_as<Message, timer_due>) family_reminders::pass_on(message, ctx.self());
    if (always_catches_up || std::same_as<Message, timer_due>) writer.distrust();
    const context& running = co_await current_context();
    const auto obey = [&] { return writer.obey(ctx, *users, message); };
    std::optional<delay_schedule<>> delays;
    for (int tries = 1;; ++tries) {
      const time_point began = running.now();
      const result<void> obeyed = co_await awaited_outcome_of(obey);
      if (obeyed) co_return;
      if (!writer.was_overtaken() || tries == most_tries) obeyed.error().raise();
      if (!delays) {  // In proportion to a try, since the rest of the mailbox waits meanwhile.
        const auto took = std::clamp<std::chrono::nanoseconds>(
            running.now() - began, std::chrono::milliseconds(1), std::chrono::milliseconds(250));
        delays.emplace(took, 4 * took);
      }
      co_await sleep_for(delays->next(running.random()));
    }
  }

  bool is_ready(const Writer& writer) const noexcept {
    return !writer.is_behind() && !always_catches_up;
  }

  template <class Message>
    requires plain_reader<const Handler, typename Writer::state_type, const Message>
  void at_once(const Writer& writer, const Message& message) const {
    (*users)(writer.state(), message);
  }

  std::shared_ptr<const Handler> users;
  bool always_catches_up;
};

// A life starts with no reading, so that an outage fails commands and never the entity.
template <class Writer, class... Messages, std::copy_constructible Start, class Handler>
roster::maker entity_maker(std::shared_ptr<system_state> system, Start start, Handler handler,
                           const entity_options& given) {
  actor_options options{.mailbox_size = given.mailbox_size,
                        .on_crash = [](const auto&...) { return directive::resume; },
                        .shutdown_after = given.shutdown_after,
                        .max_concurrent = 1,
                        .handles_late_asks = given.handles_late_asks};
  if (given.after_stop) {
    options.after_stop = [users = showing_state<Writer>(given.after_stop)](
                             const any_value& writer, const actor_context<>& ctx) {
      if (writer) users(writer, ctx);
    };
  }
  const auto init = [shared = std::make_shared<const Start>(std::move(start))](
                        const actor_context<Messages...>& ctx) { return (*shared)(ctx.name()); };
  using entity =
      behaviour<std::remove_const_t<decltype(init)>, entity_handler<Writer, Handler>, Messages...>;
  const entity_handler<Writer, Handler> obey{
      {}, std::make_shared<const Handler>(std::move(handler)), given.always_catches_up};
  return [system = std::move(system), options, init, obey](std::string id) -> cell_ptr {
    actor_options named = options;
    named.name = std::move(id);
    // Each look-up writes to the count of references, so that is kept off the cell's cache lines.
    return std::make_unique<entity>(system, std::move(named), init, obey);
  };
}

template <class Gives, class Handler, class State, class... Messages>
using entity_mistake = first_mistake<mistake::when<
    !handles<Gives, actor_context<Messages...>, const Handler, const Messages, const State>,
    mistake::unhandled_entity_message<Handler, Messages>>...>;

}  // namespace detail

/// Refers to the family's own actor, to stop or wait for them all. Cheap to copy, and thread-safe.
template <class... Messages>
class entities : public actor_ref<> {
 public:
  /// No family: it gives references to no actor.
  entities() = default;

  entities(actor_ref<> family, std::shared_ptr<const detail::entity_directory> directory) noexcept
      : actor_ref<>(std::move(family)), directory_(std::move(directory)) {}

  /// Starts nothing: a message does. The reference stays good however often the entity stops.
  actor_ref<Messages...> operator[](std::string_view id) const {
    if (!directory_) return {};
    return detail::ref_access::to<actor_ref<Messages...>>(
        directory_->find(id, detail::ref_access::cell_of<actor_ref<>>(*this)));
  }

  std::size_t live() const noexcept { return directory_ ? directory_->members->live() : 0; }

 private:
  std::shared_ptr<const detail::entity_directory> directory_;
};

/// An entity's key is `source.key` and then its id, which is also its context's `name()`. `handler`
/// is as for `spawn_persistent`, but all of them share it: it is const, and so is its message.
template <class First, class... Rest, journal Journal, class State, class Event, class Handler>
entities<First, Rest...> spawn_entities(const actor_parent& parent, std::shared_ptr<Journal> events,
                                        event_source<State, Event> source, Handler handler,
                                        entity_options options = {}) {
  using namespace detail;
  using found = first_mistake<entity_mistake<effect<State, Event>, Handler, State, First, Rest...>,
                              timer_mistake<Journal, First, Rest...>>;
  if constexpr (mistake::report<found>) {
    constexpr bool has_timers = among<timer_due, First, Rest...>;
    using poll = family_reminders::poll;
    using writer = journal_writer<Journal, State, Event,
                                  std::conditional_t<has_timers, family_reminders, no_reminders>>;
    options = checked(std::move(options));
    source = checked(std::move(source));
    require_set("the journal", events);
    const cell_ptr& above = ref_access::cell_of(parent);
    if (!above) return {};

    const family_reminders reminders(source.key, options);
    const auto start = [events, source, reminders](const std::string& id) {
      event_source<State, Event> own = source;
      own.key += id;
      if constexpr (has_timers) {
        return writer(events, std::move(own), reminders);
      } else {
        return writer(events, std::move(own), {});
      }
    };
    const auto directory = std::make_shared<const entity_directory>(entity_directory{
        std::make_shared<roster>(options.max_live, options.max_waiting),
        entity_maker<writer, First, Rest...>(above->system(), start, std::move(handler), options),
        max_journal_key_size - source.key.size()});

    const time_span every = has_timers && options.serves_timers ? options.timer_poll : time_span();
    const auto begin = [every](const actor_context<poll>& ctx) {
      if (every.count() != 0) {
        send_every(ctx.self(), "regular", every, poll{});
        send_after(ctx.self(), "due", {}, poll{});
      }
      return std::monostate();
    };
    const auto serve = [events, reminders, directory](
                           std::monostate, poll, const actor_context<poll>& ctx) -> task<void> {
      if constexpr (has_timers) {
        const entities<First, Rest...> family(ctx.self(), directory);
        const auto entity_of = [&](std::string_view id) { return family[id]; };
        const auto claim = [&] { return reminders.serve(*events, ctx, entity_of); };
        const result<void> served = co_await awaited_outcome_of(claim);
        if (!served) co_await report_unless_stopped(ctx, served.error());
      }
      co_return;
    };
    return {spawn<poll>(parent, begin, serve, {.name = std::move(options.name)}), directory};
  }
  return {};
}

}  // namespace holdfast

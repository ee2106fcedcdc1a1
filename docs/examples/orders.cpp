// Orders that expire unless they are paid in time, and a read model that counts them.
//
//   orders JOURNAL place ID SECONDS   makes an order that must be paid within that time
//   orders JOURNAL pay ID             pays it
//   orders JOURNAL run SECONDS        serves timers and the read model for that long
//   orders JOURNAL report             prints how many were placed, paid and expired
//
// JOURNAL is a file, or a postgresql:// URL.
#include <holdfast/actor.hpp>
#include <holdfast/json_codec.hpp>

#include <boost/describe/class.hpp>

#include <csignal>
#include <iostream>

#include "journal_at.hpp"

using namespace holdfast;
using namespace std::chrono_literals;

struct placed {
  std::int64_t deadline_ms;  // Since 1970.
};
struct paid {};
struct expired {};
using order_event = std::variant<placed, paid, expired>;
BOOST_DESCRIBE_STRUCT(placed, (), (deadline_ms))
BOOST_DESCRIBE_STRUCT(paid, (), ())
BOOST_DESCRIBE_STRUCT(expired, (), ())

struct totals {
  std::int64_t placed = 0;
  std::int64_t paid = 0;
  std::int64_t expired = 0;
};
BOOST_DESCRIBE_STRUCT(totals, (), (placed, paid, expired))

struct place {
  time_span time_to_pay;
  reply<void> done;
};

struct pay {
  reply<void> done;
};

using order = std::optional<order_event>;  // The last thing that has happened to it.
using decision = effect<order, order_event>;

std::int64_t ms_from_now(time_span span) { return environment().since_1970() / 1ms + span / 1ms; }

decision on_place(const order& state, const place& command) {
  if (state) throw std::runtime_error("that order has been placed already");
  return {.events = {placed{ms_from_now(command.time_to_pay)}},
          .then = [done = command.done](const order&) { done(); },
          .timers = {set_timer("expiry", command.time_to_pay)}};
}

decision on_pay(const order& state, const pay& command) {
  const auto done = [done = command.done](const order&) { done(); };
  if (!state) throw std::runtime_error("there is no such order");
  if (std::holds_alternative<paid>(*state)) return {.then = done};
  const placed* const open = std::get_if<placed>(&*state);
  if (open == nullptr || open->deadline_ms <= ms_from_now(0s)) {
    throw std::runtime_error("that order has expired");
  }
  return {.events = {paid{}}, .then = done, .timers = {cancel_timer("expiry")}};
}

entities<place, pay, timer_due> open_orders(actor_system& system,
                                            const std::shared_ptr<sql_journal>& events,
                                            const entity_options& options) {
  const event_source<order, order_event> source{
      .key = "order/",
      .fold = [](const order&, const order_event& event) { return order(event); },
      .tags = [](const order_event&) { return std::vector<std::string>{"order"}; }};

  const overloaded commands{
      [](const order& state, const place& command) { return on_place(state, command); },
      [](const order& state, const pay& command) { return on_pay(state, command); },
      [](const order&, const timer_due&) { return decision{.events = {expired{}}}; }};

  return spawn_entities<place, pay, timer_due>(system, events, source, commands, options);
}

projection_ref<totals> count_orders(actor_system& system,
                                    const std::shared_ptr<sql_journal>& events) {
  const event_feed<order_event> feed{.tag = "order"};
  const auto count = [](totals sum, const recorded<order_event>& each) {
    std::visit(overloaded{[&](placed) { ++sum.placed; }, [&](paid) { ++sum.paid; },
                          [&](expired) { ++sum.expired; }},
               each.event);
    return sum;
  };
  return spawn_projection(system, events, {.name = "totals"}, feed, totals{}, count);
}

time_span seconds_in(const std::string& word) {
  const std::optional<double> seconds = codec<double>::decode(boost::trim_copy(word));
  if (seconds && *seconds >= 0 && *seconds <= 1e9) return std::chrono::duration<double>(*seconds);
  throw std::invalid_argument("SECONDS must be a number from 0 to 1e9, but is \"" + word + '"');
}

void run(const std::shared_ptr<sql_journal>& events, time_span span) {
  actor_system system;
  // Commands are quick, so what a killed process had claimed need not wait for long.
  const auto orders =
      open_orders(system, events, {.name = "orders", .timer_poll = 200ms, .timer_retry = 1s});
  const auto counts = count_orders(system, events);
  const time_point end = std::chrono::steady_clock::now() + span;
  const result<totals> at_first = counts.get(forever);  // Only an outage is worth waiting out.
  if (!at_first && at_first.error().code() != errc::journal_failed) at_first.error().raise();
  std::this_thread::sleep_until(end);
  stop(orders, stop_mode::drain);
  sync_wait(until_stopped(orders)).value();
  counts.get(forever).value();
}

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  const auto is = [&](std::string_view command, std::size_t arguments) {
    return words.size() == 2 + arguments && words[1] == command;
  };
  if (!is("place", 2) && !is("pay", 1) && !is("run", 1) && !is("report", 0)) {
    std::cerr << "usage: orders JOURNAL place ID SECONDS\n       orders JOURNAL pay ID\n"
                 "       orders JOURNAL run SECONDS\n       orders JOURNAL report\n";
    return 2;
  }
  std::signal(SIGXFSZ, SIG_IGN);  // So that a limit on file size is an error, as a full disk is.
  const std::shared_ptr<sql_journal> events = journal_at(words[0]);
  if (is("run", 1)) {
    run(events, seconds_in(words[2]));
    return 0;
  }

  actor_system system({.threads = 1, .on_crash_report = {}});  // Each failure reaches a query.
  if (is("report", 0)) {
    const totals sum = count_orders(system, events).get(forever).value();
    std::cout << "placed " << sum.placed << "\npaid " << sum.paid << "\nexpired " << sum.expired
              << '\n'
              << std::flush;
    if (!std::cout) throw std::runtime_error("cannot write the report");
    return 0;
  }
  const auto orders = open_orders(system, events, {.serves_timers = false});
  const std::string id = boost::trim_copy(words[2]);
  if (is("pay", 1)) {
    query(orders[id], [](reply<void> done) { return pay{done}; }, forever).value();
  } else {
    const time_span span = seconds_in(words[3]);
    query(orders[id], [&](reply<void> done) { return place{span, done}; }, forever).value();
  }
  return 0;
} catch (const std::exception& error) {
  std::cerr << "orders: " << error.what() << '\n';
  return 1;
}

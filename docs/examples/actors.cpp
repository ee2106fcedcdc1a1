// A supervised counter, and a stream that feeds it.
#include <holdfast/actor.hpp>

#include <iostream>

using namespace holdfast;
using namespace std::chrono_literals;

struct add {
  int amount;
};

struct get {
  reply<int> to;
};

int main() {
  actor_system system;

  const auto on_add = [](int count, const add& message) {
    if (message.amount < 0) throw std::invalid_argument("a negative amount");
    return count + message.amount;
  };
  const overloaded handler{on_add, [](int count, const get& message) { message.to(count); }};

  const actor_options options{
      .name = "counter",
      .on_crash = [](const any_value& message, const failure&, const actor_context<>&) {
        return message.as<add>() != nullptr ? directive::resume : directive::reset;
      }};

  const actor_ref<add, get> counter = spawn<add, get>(system, 0, handler, options);
  dispatch(counter, add{2});
  dispatch(counter, add{-1});
  const result<int> count = query(counter, [](reply<int> to) { return get{to}; }, 10s);

  std::cout << "count: " << *count << '\n';

  send_after(counter, "bonus", 1min, add{100});
  send_every(counter, "interest", 1h, add{1});
  cancel_timer(counter, "bonus");

  const overloaded feeder{
      [](const flow::handshake& start) { flow::next(start.producer); },
      [counter](const flow::receive<int>& item) -> task<void> {
        const result<void> sent = co_await send(counter, add{item.value});
        sent ? flow::next(item.producer) : flow::close(item.producer, sent.error());
      },
      [](const flow::closed&, const actor_context<>& ctx) { stop(ctx.self()); }};
  const auto consumer = spawn_stateless<flow::handshake, flow::receive<int>, flow::closed>(
      system, feeder, {.max_concurrent = 1});
  flow::open(flow::from_range(consumer, std::vector{10, 20}), consumer);

  sync_wait(until_stopped(consumer)).value();
  std::cout << "count: " << *query(counter, [](reply<int> to) { return get{to}; }, 10s) << '\n';
  return 0;
}

// Streams between actors. The consumer asks for each item, so nothing is pulled ahead of it.
#pragma once

#include <holdfast/actor.hpp>
#include <holdfast/stream.hpp>

namespace holdfast::flow {

struct demand {};
struct closed;

/// A consumer's hold on its producer.
using link = actor_ref<demand, closed>;

/// The last message, in either direction.
struct closed {
  link producer{};
  std::optional<failure> error{};
};

/// The first message that a consumer gets.
struct handshake {
  link producer{};
};

template <class T>
struct receive {
  link producer;
  T value;
};

template <class T>
using consumer = actor_ref<handshake, receive<T>, closed>;

/// If it is destroyed unhandled, its consumer gets `closed`, with the reason.
template <class T>
class opening {
 public:
  explicit opening(consumer<T> to) noexcept : to_(std::move(to)) {}
  opening(opening&& other) noexcept : to_(other.take()) {}
  ~opening() {
    if (to_) detail::deliver(to_, closed{{}, detail::dropping::reason()}, true);
  }

  consumer<T> take() noexcept { return std::exchange(to_, {}); }

 private:
  consumer<T> to_;
};

template <class T>
using producer = actor_ref<opening<T>, demand, closed>;

/// Connects the two. A producer serves one consumer: a second gets `closed`, with an error.
template <class T>
bool open(const producer<T>& from, const std::type_identity_t<consumer<T>>& to) {
  return dispatch(from, opening<T>(to));
}

/// Asks for one item.
inline bool next(const link& from) { return dispatch(from, demand{}); }

/// Ends the stream from the consumer's side. The consumer then gets `closed` with this error, and
/// `until_stopped(from)` gives it too.
inline bool close(const link& from, std::optional<failure> error = {}) {
  return !detail::deliver(from, closed{from, std::move(error)}, true);
}

}  // namespace holdfast::flow

namespace holdfast::detail {

/// What a producer shares with the child that pulls for it, and so keeps it free to be closed.
template <class T>
struct flow_source {
  explicit flow_source(stream<T> given) : items(std::move(given)) {}

  task<void> serve(flow::link self) {
    if (!std::exchange(has_shaken_hands, true)) {
      const flow::handshake first{self};
      const result<void> sent = co_await send(to, first);
      if (!sent) co_return stop(self, sent.error());
    }
    while (--wanted != 0) {
      const auto pull = [this] { return items.next(); };
      result<std::optional<T>> item = co_await awaited_outcome_of(pull);
      if (!item || !*item) co_return co_await finish(self, item ? nullptr : &item.error());
      flow::receive<T> message{self, std::move(**item)};
      const result<void> sent =
          co_await deliver_when_room<flow::receive<T>>(to, std::move(message));
      if (!sent) co_return stop(self, sent.error());
    }
  }

  task<void> finish(flow::link self, const failure* error) {
    const context& ctx = co_await current_context();
    if (ctx.stop_requested()) co_return;
    flow::closed last{self};
    if (error != nullptr) last.error = *error;
    const result<void> sent = co_await send(to, last);
    if (sent) is_closed = true;
    error != nullptr ? stop(self, *error) : stop(self);
  }

  stream<T> items;
  flow::consumer<T> to;
  actor_ref<flow::demand> puller;
  std::atomic<std::size_t> wanted{1};  // Items asked for, and one more while `serve` is due.
  std::optional<failure> ending{errc::actor_stopped};  // What the consumer is told at a stop.
  std::atomic<bool> is_closed{false};                  // Whether the consumer knows.
  bool has_shaken_hands = false;
};

template <std::ranges::input_range Range>
stream<std::ranges::range_value_t<Range>> items_of(Range range) {
  for (auto&& item : range) co_yield std::forward<decltype(item)>(item);
}

template <std::invocable Generator>
stream<typename std::invoke_result_t<Generator&>::value_type> items_of(Generator generate) {
  while (auto item = generate()) co_yield std::move(*item);
}

}  // namespace holdfast::detail

namespace holdfast::flow {

/// A producer that stops, and destroys `items`, when either side closes. If it is stopped from
/// outside, the consumer gets `errc::actor_stopped`.
template <class T>
producer<T> from_stream(const actor_parent& parent, stream<T> items, std::string name = {}) {
  const auto source = std::make_shared<detail::flow_source<T>>(std::move(items));
  const auto on_opening = [source](std::monostate, opening<T>& asked, const auto& ctx) {
    const link self = ctx.self();
    if (source->puller) {
      detail::deliver(asked.take(), closed{self, fail("the producer already has a consumer")},
                      true);
      return;
    }
    source->to = asked.take();
    source->puller = spawn<demand>(ctx, std::monostate{},
                                   [source, self](auto&, demand) { return source->serve(self); });
    dispatch(source->puller, demand{});
  };
  const auto on_demand = [source](std::monostate, demand) {
    std::size_t before = source->wanted;
    while (!source->wanted.compare_exchange_weak(before, before == 0 ? 2 : before + 1)) {
    }
    if (before == 0) dispatch(source->puller, demand{});
  };
  const auto on_closed = [source](std::monostate, const closed& last, const auto& ctx) {
    source->ending = last.error;
    last.error ? stop(ctx.self(), *last.error) : stop(ctx.self());
  };

  actor_options options{.name = std::move(name)};
  options.after_stop = [source](const any_value&, const actor_context<>& ctx) {
    source->items.stop();
    if (source->is_closed) return;
    detail::deliver(source->to, closed{ctx.self().as<demand, closed>(), source->ending}, true);
  };
  return spawn<opening<T>, demand, closed>(
      parent, std::monostate{}, overloaded{on_opening, on_demand, on_closed}, std::move(options));
}

/// From a copy of a range, or from a function that gives a `std::optional` until it gives nothing.
template <class Items>
  requires std::ranges::input_range<Items> || std::invocable<Items&>
auto from_range(const actor_parent& parent, Items items, std::string name = {}) {
  return from_stream(parent, detail::items_of(std::move(items)), std::move(name));
}

}  // namespace holdfast::flow

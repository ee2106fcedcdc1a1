// Opens a stream again whenever it fails.
#pragma once

#include <holdfast/delay_schedule.hpp>
#include <holdfast/stream.hpp>
#include <holdfast/task.hpp>

#include <functional>

namespace holdfast {

struct subscription_options {
  time_span delay = std::chrono::seconds(1);  ///< Doubles.
  time_span max_delay = std::chrono::seconds(15);

  /// Gives up after so many subscriptions in a row that delivered nothing.
  std::optional<int> attempts{};

  /// Called before each retry; it may throw to give up. `attempt` counts from 0. Neither it nor
  /// `delay` is given for the immediate retry after a subscription that had delivered.
  std::function<void(const failure&, std::optional<int> attempt, std::optional<time_span> delay)>
      on_error{};

  /// A pull that waits this long is stopped, and fails with `errc::timeout`.
  std::optional<time_span> idle_timeout{};

  any_jitter jitter = equal_jitter{};
  environment env{};
  std::stop_token stop{};
};

namespace detail {

template <class T>
inline constexpr bool is_stream = false;
template <class T>
inline constexpr bool is_stream<stream<T>> = true;

/// As for an operation, the call with no token comes first.
template <class Open>
  requires std::invocable<Open&> || std::invocable<Open&, const std::stop_token&>
auto open_with(Open& open, const std::stop_token& stop) {
  if constexpr (std::invocable<Open&>) {
    return open();
  } else {
    return open(stop);
  }
}

template <class Open>
using opened_t = decltype(open_with(std::declval<Open&>(), std::stop_token()));

}  // namespace detail

/// A function that opens a stream anew each time it is called. It may take a `std::stop_token`,
/// which is stopped when that stream is given up, for whatever reason.
template <class Open>
concept stream_opener = detail::is_stream<detail::opened_t<Open>>;

namespace detail {

template <stream_opener Open>
using item_of_t = typename opened_t<Open>::value_type;

/// One opening of the stream, and its stop token.
template <stream_opener Open>
class opened_stream : pinned {
 public:
  ~opened_stream() { stop_.request_stop(); }

  /// The first pull opens it.
  task<std::optional<item_of_t<Open>>> pull(Open& open) {
    context& ctx = co_await current_context();
    std::optional<stop_watch> watch;
    if (token_.stop_possible()) watch.emplace(detail::inner::scope(ctx), stop_);
    if (!items_) items_.emplace(open_with(open, token_));
    co_return co_await items_->next();
  }

 private:
  std::stop_source stop_ =
      std::invocable<Open&> ? std::stop_source(std::nostopstate) : std::stop_source();
  const std::stop_token token_ = stop_.get_token();  // The stream may refer to it.
  std::optional<stream<item_of_t<Open>>> items_;
};

/// Decides what follows the failure of a subscription.
class reconnect_pacing {
 public:
  struct retry {
    std::optional<int> attempt{};
    std::optional<time_span> delay{};
  };

  explicit reconnect_pacing(const subscription_options& options)
      : fresh_{{options.delay, options.max_delay, {}, options.jitter}},
        steady_after_(options.delay),
        attempts_(options.attempts) {}

  void delivered(time_point now) noexcept {
    if (items_++ == 0) first_item_at_ = now;
  }

  bool has_delivered() const noexcept { return items_ != 0; }

  /// Nothing to give up.
  std::optional<retry> failed(time_point now, const random_source& random) {
    const std::uint64_t items = std::exchange(items_, 0);
    if (items == 0) {
      if (attempts_ && empty_.count + 1 >= *attempts_) return std::nullopt;
      return empty_.next(random);
    }
    empty_ = fresh_;
    if (now - first_item_at_ >= steady_after_ && now > first_item_at_) {
      brief_ = fresh_;
      brief_in_a_row_ = 0;
      return retry{};
    }
    // One that got beyond its first item has more to show for itself, but may not spin either.
    return ++brief_in_a_row_ <= (items > 1 ? 8 : 1) ? retry{} : brief_.next(random);
  }

 private:
  struct series {
    retry next(const random_source& random) {
      const int attempt = count;
      if (count < std::numeric_limits<int>::max() - 1) ++count;
      return {attempt, delays.next(random)};
    }

    delay_schedule<exp_backoff, any_jitter> delays;
    int count = 0;
  };

  const series fresh_;
  series empty_ = fresh_;  // For subscriptions that delivered nothing.
  series brief_ = fresh_;  // For those that failed soon after their first item.
  const time_span steady_after_;
  const std::optional<int> attempts_;
  std::uint64_t brief_in_a_row_ = 0;
  std::uint64_t items_ = 0;
  time_point first_item_at_;
};

inline void check(const subscription_options& options) {
  require_not_negative("subscription_options.delay", options.delay);
  require_not_negative("subscription_options.max_delay", options.max_delay);
  require_positive("subscription_options.attempts", options.attempts.value_or(1));
  require_positive("subscription_options.idle_timeout", options.idle_timeout.value_or(forever));
  require_set("subscription_options.jitter", options.jitter);
}

/// Yields `accept(item, is_first_of_its_subscription)`. What that throws is not retried.
template <stream_opener Open, std::invocable<item_of_t<Open>, bool> Accept>
stream<item_of_t<Open>> reconnecting(Open open, subscription_options options, Accept accept) {
  using T = item_of_t<Open>;
  reconnect_pacing pacing(options);
  std::optional<opened_stream<Open>> source;
  for (;;) {
    context& ctx = co_await current_context();
    std::optional<T> item;
    std::optional<failure> error;
    try {
      context watched = ctx.child({options.idle_timeout.value_or(forever)});
      if (!source) source.emplace();
      std::optional<T> pulled = co_await run_in(watched, source->pull(open));
      if (!pulled) co_return;
      item.emplace(std::move(*pulled));
    } catch (...) {
      error = fail(std::current_exception());
    }

    if (item) {
      T accepted = accept(std::move(*item), !pacing.has_delivered());
      pacing.delivered(ctx.now());
      co_yield std::move(accepted);
      continue;
    }
    source.reset();
    const auto next = ctx.stop_requested() ? std::nullopt : pacing.failed(ctx.now(), ctx.random());
    if (!next) error->raise();
    if (options.on_error) options.on_error(*error, next->attempt, next->delay);
    const bool slept = co_await try_sleep_for(next->delay.value_or(time_span()));
    if (!slept) error->raise();
  }
}

template <stream_opener Open, std::invocable<item_of_t<Open>, bool> Accept>
stream<item_of_t<Open>> reconnect(Open open, const subscription_options& options, Accept accept) {
  check(options);
  return with_stop(
      options.stop,
      with_environment(options.env, reconnecting(std::move(open), options, std::move(accept))));
}

}  // namespace detail

/// The items of `open()`, opening it again after each error. A normal end is the end.
template <stream_opener Open>
stream<detail::item_of_t<Open>> retry_stream(Open open, const subscription_options& options = {}) {
  return detail::reconnect(std::move(open), options,
                           [](detail::item_of_t<Open> item, bool) { return item; });
}

}  // namespace holdfast

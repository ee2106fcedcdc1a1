// What a batch function takes after its own arguments, in any order.
#pragma once

#include <holdfast/base/hook.hpp>
#include <holdfast/pipeline/checks.hpp>

namespace holdfast {

struct settle_options {
  /// A sliding window: the next operation starts as soon as any one ends.
  std::size_t max_concurrent = std::numeric_limits<std::size_t>::max();
};

struct batch_event {
  enum class kind : unsigned char {
    succeeded,    ///< The operation at `index` gave its value.
    failed,       ///< An attempt of the operation at `index` gave `error`.
    round_ended,  ///< A round of retries, or a group of `in_batches`, is over.
    finished,     ///< The last event.
  };

  kind what = kind::finished;
  std::size_t index = 0;
  const failure* error = nullptr;  ///< Valid during the callback.
  int round = 0;                   ///< From 1.
  std::size_t successes = 0;       ///< So far.
  std::size_t total = 0;
};

/// Sees a batch's events one at a time, on any thread. What it throws is ignored.
class on_progress {
 public:
  on_progress() = default;
  explicit on_progress(std::function<void(const batch_event&)> callback)
      : callback_(std::move(callback)) {}

  explicit operator bool() const noexcept { return static_cast<bool>(callback_); }

  void operator()(const batch_event& event) const noexcept { call_hook(callback_, event); }

 private:
  std::function<void(const batch_event&)> callback_;
};

namespace detail {

template <class T>
concept batch_extra = among<std::remove_cvref_t<T>, settle_options, on_progress, environment,
                            std::stop_token, call_options>;

struct batch_settings {
  template <class... Extras>
  explicit batch_settings(const Extras&... extras) {
    [[maybe_unused]] const auto take = [this]<class Extra>(const Extra& extra) {
      if constexpr (std::same_as<Extra, settle_options>) max_concurrent = extra.max_concurrent;
      if constexpr (std::same_as<Extra, on_progress>) progress = extra;
      if constexpr (std::same_as<Extra, environment>) env = extra;
      if constexpr (std::same_as<Extra, std::stop_token>) stop = extra;
      if constexpr (std::same_as<Extra, call_options>) call = extra;
    };
    (take(extras), ...);
    if (call.stop.stop_possible() && stop.stop_possible() && call.stop != stop) {
      refuse("call_options.stop", "the batch's only stop token", "a second");
    }
    if (call.stop.stop_possible()) stop = std::exchange(call.stop, {});
    require_positive("settle_options.max_concurrent", max_concurrent);
  }

  std::size_t max_concurrent = settle_options{}.max_concurrent;
  on_progress progress;
  environment env;
  std::stop_token stop;
  call_options call;  ///< Its stop token has moved to `stop`.
};

/// The one argument that is no extra, or `use_awaitable`.
inline asio::use_awaitable_t<> token_among() { return {}; }

template <class First, class... Rest>
auto token_among(First&& first, Rest&&... rest) {
  if constexpr (batch_extra<First>) {
    return token_among(std::forward<Rest>(rest)...);
  } else {
    return std::decay_t<First>(std::forward<First>(first));
  }
}

template <class... Extras>
concept batch_extras_and_token = (0 + ... + int{!batch_extra<Extras>}) <= 1;

}  // namespace detail
}  // namespace holdfast

#pragma once

#include <holdfast/adaptive_limit/limit_search.hpp>

#include <algorithm>
#include <cmath>
#include <utility>

namespace holdfast::detail {

/// The latency that is aimed for, over the unloaded one: enough of a queue that nothing stands
/// idle.
inline constexpr double aimed_slowdown = 1.3;

double limit_search::next(double limit, const latency_reading& now, double least) {
  if (!unloaded_ && now.latency != 0) take_as_unloaded(now);
  if (!before_cut_ && unloaded_) unloaded_before_cuts_ = *unloaded_;
  if (now.is_hopeless) return without_answers(limit, now, least);
  // That was no overload, so there is nothing to find anew. But only once: a backlog looks the
  // same.
  if (std::exchange(is_down_, false) && calm_limit_ != 0) {
    before_cut_.reset();
    return std::exchange(calm_limit_, 0);
  }
  // A load that no longer reaches the limit shows no need for a lower one.
  if (before_cut_) return std::max(after_cut(now, least), now.is_at_limit ? 0 : limit);
  // Failures that come with a step up show an upstream that refuses what is too much.
  if (was_growing_ && !now.runs_out && now.waste > 1 + 4 * calm_waste_) {
    was_growing_ = false;
    failing_at_ = limit;
    return calm_limit_;
  }
  // At the limit, a little more latency each time must not become the new normal.
  if (now.latency < *unloaded_ || (!now.is_at_limit && shows_no_queue(now))) {
    const double weight =
        std::max(std::pow((unloaded_error_ + 1e-6) / (doubt(now) + 1e-6), 2), 0.25);
    *unloaded_ += (now.latency - *unloaded_) * weight;
    unloaded_error_ = std::hypot(unloaded_error_ * (1 - weight), now.error * weight);
  }
  if (shows_no_queue(now)) {
    calm_limit_ = limit;
    calm_waste_ = now.waste;
    calm_in_flight_ = now.in_flight;
    usual_success_ = now.latency - std::log1p(now.waste);
  }
  return now.is_at_limit ? at_limit(limit, now) : below_limit(limit, now);
}

double limit_search::without_answers(double limit, const latency_reading& now, double least) {
  is_down_ = limit < least + 0.5;
  return now.is_at_limit || now.in_flight >= 4 ? cut(now, now.in_flight / 3) : limit;
}

// Calls that keep coming would pile up at a saturated upstream, and reach the limit. So a slowdown
// matters here only if their deadlines prevent that, or the same callers now get far less done.
double limit_search::below_limit(double limit, const latency_reading& now) {
  const double slowdown = now.latency - *unloaded_;
  const bool are_the_same = now.in_flight >= 8 && now.in_flight < 1.5 * calm_in_flight_;
  if (are_the_same && slowdown > std::log(2.5) + 3 * doubt(now)) return cut(now, now.in_flight / 2);
  if (now.runs_out && now.in_flight >= 4 && slowdown > 0.5 + 3 * doubt(now))
    return cut(now, now.in_flight / 2);
  *unloaded_ += slowdown / 16;
  proven_limit_ = 0;
  was_growing_ = false;
  const double with_room = std::min(2 * now.peak + 8, 1.5 * limit);
  return shows_no_queue(now) ? std::max(limit, with_room) : limit;
}

double limit_search::at_limit(double limit, const latency_reading& now) {
  if (shows_no_queue(now)) {
    const bool is_clear = now.latency - *unloaded_ < std::max(0.1, doubt(now));
    const double grown = limit * (std::exchange(was_growing_, true) && is_clear ? 2 : 1.5);
    if (limit > failing_at_) failing_at_ = 0;
    return failing_at_ == 0 ? grown : std::min(grown, (limit + failing_at_ + 1) / 2);
  }
  was_growing_ = false;
  const double wanted = ideal(now);
  const bool is_far_too_slow = wanted < now.in_flight * std::exp(-0.5 - 2 * doubt(now));
  if (is_far_too_slow) return cut(now, wanted);

  // An unloaded latency that is out of date shows as a limit that has drifted, or else not at all.
  const bool has_drifted =
      std::abs(std::log(wanted / std::max(proven_limit_, 0.1))) > 0.3 + doubt(now);
  if (++steady_readings_ > (has_drifted ? 1 : readings_to_next_cut_)) return cut(now, wanted);
  return limit + (wanted - limit) / (1 + 10 * now.error);
}

double limit_search::after_cut(const latency_reading& now, double least) {
  const latency_reading before = *std::exchange(before_cut_, std::nullopt);
  const double gain = before.latency - now.latency;
  const double noise = 2 * std::hypot(before.error, now.error);
  const double if_all_queue = std::log(before.in_flight / now.in_flight);
  const bool still_queues = before.is_hopeless
                                ? !shows_no_queue(now)
                                : gain > std::max(if_all_queue - 0.25, std::min(noise, 0.6));
  // The upstream may have changed between the two, so bad news counts only if both agree on it.
  const bool is_bad_news = !shows_no_queue(now) && std::abs(gain) > 0.35 + 4 * now.error;
  // Failures that have gone show an upstream that refuses what is too much, and gives no warning.
  const bool was_refusing =
      shows_no_queue(now) && !before.runs_out && before.waste > now.waste + 0.3;
  if (was_refusing) failing_at_ = before.in_flight;
  // A queue that outlasts the cut passes for a slower upstream, so that finding is soon checked.
  readings_to_next_cut_ = now.latency > unloaded_before_cuts_ + 0.15 + 2 * doubt(now) ? 8 : 100;
  take_as_unloaded(now);
  if (((still_queues && !was_refusing) || is_bad_news) && now.is_at_limit &&
      now.in_flight > least + 0.5)
    return cut(now, now.in_flight / 2);
  steady_readings_ = 0;
  if (was_refusing) return proven_limit_ = std::max(0.8 * failing_at_, ideal(now));
  return proven_limit_ = std::max(before.is_hopeless ? 0 : ideal(before), ideal(now));
}

void limit_search::take_as_unloaded(const latency_reading& now) noexcept {
  unloaded_ = now.latency;
  usual_success_ = now.latency - std::log1p(now.waste);
  unloaded_error_ = now.error;
  calm_in_flight_ = now.in_flight;
}

double limit_search::doubt(const latency_reading& now) const noexcept {
  return std::hypot(now.error, unloaded_error_);
}

bool limit_search::shows_no_queue(const latency_reading& now) const noexcept {
  return now.latency - *unloaded_ < std::max(0.1, 2.5 * doubt(now));
}

double limit_search::cut(const latency_reading& now, double at_most) {
  before_cut_ = now;
  was_growing_ = false;
  return std::floor(std::clamp(at_most, now.in_flight / 16, now.in_flight / 2));
}

double limit_search::ideal(const latency_reading& by) const noexcept {
  return by.in_flight * aimed_slowdown * std::exp(std::min(*unloaded_ - by.latency, 0.0));
}

}  // namespace holdfast::detail

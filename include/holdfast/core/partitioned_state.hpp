// A policy's options, and a state for each partition that follows them through every update.
#pragma once

#include <holdfast/core/partitions.hpp>
#include <holdfast/per_process.hpp>

namespace holdfast {

/// Its `rules` are what it needs of the options. It is made from those and its partition's name,
/// and is given new ones through `set_rules`.
template <class State>
concept ruled_state =
    std::copyable<typename State::rules> &&
    std::constructible_from<State, const typename State::rules&, const std::string&>;

/// Any thread may use it. With `has_waiters` the child of a fork starts with new states, since the
/// parent's calls would hold their permits and their places in line for ever.
template <partitioning_options Options, ruled_state State, bool has_waiters = false>
class partitioned_state : detail::pinned {
 public:
  using rules = typename State::rules;

  partitioned_state(const Options& given, const rules& first)
      : options_(given), rules_(first), states_(make_states()) {}

  /// Calls `set_rules(next, more...)` on each state. Throws as `partitions::check_update` does.
  template <class... More>
    requires requires(State& state, const rules& next, const More&... more) {
      state.set_rules(next, more...);
    }
  void update(Options given, const rules& next, const More&... more) {
    const one_update together;
    given = detail::completed(std::move(given), options_.latest());
    states().update(given);
    {
      const std::lock_guard lock(mutex_);
      rules_ = next;
    }
    for (const auto& each : states().all()) each->set_rules(next, more...);
    options_.set(std::move(given));
  }

  const live<Options>& options() const noexcept { return options_; }
  partitions<State>& states() {
    if constexpr (has_waiters) {
      return states_.get();
    } else {
      return states_;
    }
  }

  rules latest_rules() const {
    const std::lock_guard lock(mutex_);
    return rules_;
  }

 private:
  using held = std::conditional_t<has_waiters, per_process<partitions<State>>, partitions<State>>;

  held make_states() {
    const auto make = [this] {
      return partitions<State>(options_.latest(), [this](const std::string& name) {
        return std::make_shared<State>(latest_rules(), name);
      });
    };
    if constexpr (has_waiters) {
      return held(make);
    } else {
      return make();
    }
  }

  live<Options> options_;

  // Not `live`: a new partition must not wait for an update, which may be waiting for it.
  mutable std::mutex mutex_;
  rules rules_;

  held states_;
};

}  // namespace holdfast

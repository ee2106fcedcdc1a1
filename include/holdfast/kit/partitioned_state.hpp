// A policy's options, and a state for each partition that follows them through every update.
#pragma once

#include <holdfast/kit/partitions.hpp>

namespace holdfast {

/// Its `rules` are what it needs of the options. It is made from those and its partition's name,
/// and is given new ones through `set_rules`.
template <class State>
concept ruled_state =
    std::copyable<typename State::rules> &&
    std::constructible_from<State, const typename State::rules&, const std::string&>;

/// Any thread may use it.
template <partitioning_options Options, ruled_state State>
class partitioned_state : detail::pinned {
 public:
  using rules = typename State::rules;

  partitioned_state(const Options& given, const rules& first)
      : options_(given), rules_(first), states_(given, [this](const std::string& name) {
          return std::make_shared<State>(latest_rules(), name);
        }) {}

  /// Calls `set_rules(next, more...)` on each state. Throws as `partitions::check_update` does.
  template <class... More>
    requires requires(State& state, const rules& next, const More&... more) {
      state.set_rules(next, more...);
    }
  void update(Options given, const rules& next, const More&... more) {
    const one_update together;
    given = detail::completed(std::move(given), options_.latest());
    states_.update(given);
    {
      const std::lock_guard lock(mutex_);
      rules_ = next;
    }
    for (const auto& each : states_.all()) each->set_rules(next, more...);
    options_.set(std::move(given));
  }

  const live<Options>& options() const noexcept { return options_; }
  partitions<State>& states() noexcept { return states_; }

  rules latest_rules() const {
    const std::lock_guard lock(mutex_);
    return rules_;
  }

 private:
  live<Options> options_;

  // Not `live`: a new partition must not wait for an update, which may be waiting for it.
  mutable std::mutex mutex_;
  rules rules_;

  partitions<State> states_;
};

}  // namespace holdfast

// What a policy can set up around all that runs in a child context.
#pragma once

#include <holdfast/call_info.hpp>
#include <holdfast/core/boxed_value.hpp>
#include <holdfast/core/context.hpp>
#include <holdfast/core/lasting_work.hpp>

namespace holdfast {

/// A local variable of a policy, beside a new child context: `observer` is told of its events.
/// With `sees_scopes` that includes the beginning and end of each attempt.
/// With `outlives_call` a copy of it is also told of the work that the call leaves behind.
class observation : detail::pinned {
 public:
  observation(context& child, const event_observer& observer, bool sees_scopes = false,
              bool outlives_call = false) noexcept
      : link_{observer, std::exchange(detail::inner::around(child).observers, &link_), sees_scopes,
              outlives_call} {}

 private:
  const detail::observer_link link_;
};

/// A local variable of a policy, beside a new child context: all that runs there has these values
/// too, in place of any of the same types.
class added_values : detail::pinned {
 public:
  explicit added_values(context& child, call_values values = {}) noexcept
      : values_(std::move(values)),
        link_{&values_, std::exchange(detail::inner::around(child).values, &link_)} {}

  /// For adding more, before anything runs there.
  call_values& values() noexcept { return values_; }

 private:
  call_values values_;
  const detail::value_link link_;
};

/// The same with no copy, for `values` that outlive the child.
class lent_call_values : detail::pinned {
 public:
  lent_call_values(context& child, const call_values& values) noexcept
      : link_{&values, std::exchange(detail::inner::around(child).values, &link_)} {}

 private:
  const detail::value_link link_;
};

/// A local variable of a policy, beside a new child context: `on_reached(ctx)` is called whenever
/// an attempt there has passed every queue. That may be on any thread, and under a lock.
/// If it has a member `on_lasting(lasting_work&)`, that is called when an attempt makes such work.
template <std::invocable<const context&> OnReached>
class upstream_watch final : detail::upstream_link {
 public:
  upstream_watch(context& child, OnReached on_reached) noexcept : tell_(std::move(on_reached)) {
    outer = std::exchange(detail::inner::around(child).upstream, static_cast<upstream_link*>(this));
  }

 private:
  void on_reached(const context& ctx) const noexcept override { tell_(ctx); }

  void on_lasting([[maybe_unused]] lasting_work& work) const override {
    if constexpr (requires { tell_.on_lasting(work); }) tell_.on_lasting(work);
  }

  OnReached tell_;
};

/// A local variable of a policy, beside a new child context. Before work that may be left behind
/// starts there, `make()` is called, once; what it gives lives until all such work has ended too.
template <std::invocable Make>
  requires std::convertible_to<std::invoke_result_t<Make>, std::shared_ptr<void>>
class kept_for_work final : detail::work_keeper {
 public:
  kept_for_work(context& child, Make make) noexcept : make_(std::move(make)) {
    outer = std::exchange(detail::inner::around(child).keepers, static_cast<work_keeper*>(this));
  }

 private:
  std::shared_ptr<void> share() const override { return made_ ? made_ : made_ = make_(); }

  Make make_;
  mutable std::shared_ptr<void> made_;
};

namespace detail {
struct terms_by_key;
}

/// What one attempt has said: for all the keys that it loads, and for single ones.
struct stated_terms {
  /// What it said of `key` alone comes first.
  value_terms of(std::string_view key) const;

  std::shared_ptr<const detail::terms_by_key> said{};
};

/// A local variable of a policy: it hears what attempts say through `call_info::keep_for` and
/// `tag`, and answers `call_info::previous`.
class attempt_terms : detail::pinned {
 public:
  /// For an operation that loads so many keys.
  explicit attempt_terms(std::size_t keys = 1) : attempt_terms(nullptr, any_value(), keys) {}

  /// `previous` may be null.
  template <class T>
  explicit attempt_terms(const std::shared_ptr<const T>& previous)
      : attempt_terms(previous, previous ? view_of(*previous) : any_value(), 1) {}

  /// For a new child context, which must not outlive this.
  void listen_in(context& child) const noexcept { detail::inner::around(child).terms = &recorder_; }

  /// Once: what the attempt said that gave `outcome`.
  template <class T>
  stated_terms take(const result<T>& outcome) const {
    return take_of(detail::history_of(outcome).giver, outcome.ok());
  }

 private:
  attempt_terms(std::shared_ptr<const void> kept, any_value previous, std::size_t keys);

  stated_terms take_of(std::uint16_t giver, bool is_value) const;

  static any_value view_of(const boxed_value& value) noexcept { return value.view(); }
  static any_value view_of(const auto& value) noexcept { return any_value::of(value); }

  const std::shared_ptr<detail::terms_recorder> recorder_;
};

}  // namespace holdfast

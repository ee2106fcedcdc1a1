// Pipelines' options from a TOML file, which can change while they run. Needs holdfast-settings.
#pragma once

#include <holdfast/repeating_chore.hpp>
#include <holdfast/settings/state.hpp>

namespace holdfast {

/// An argument of a pipeline's constructor. That throws `std::invalid_argument` for a mistake in
/// it.
class settings_section {
 public:
  static constexpr bool is_settings_section = true;

  /// For that constructor.
  template <class... Policies, class Store, class... Args>
  auto build(detail::keyspace<Store> keys, const Args&... args) const {
    const one_update together;
    detail::pipeline_binding binding(name_, policy_list<Policies...>());
    binding.check_names(state_->document);
    std::tuple<detail::policy_ptr<Policies>...> made{
        binding.make<Policies>(state_->document, keys, args...)...};
    state_->add(std::move(binding));
    const auto chain_of = [&](auto&... each) {
      return std::make_shared<detail::chain<Store, Policies...>>(name_, std::move(keys),
                                                                 std::move(each)...);
    };
    return std::apply(chain_of, made);
  }

 private:
  friend class settings;

  settings_section(std::shared_ptr<detail::settings_state> of, std::string_view name)
      : state_(std::move(of)), name_(name) {}

  std::shared_ptr<detail::settings_state> state_;
  std::string name_;
};

/// Thread-safe, and a cheap handle. It keeps no pipeline alive, and they do not need it.
class settings {
 public:
  /// These two throw `std::invalid_argument`, with the line, for what is not TOML.
  static settings load(const std::filesystem::path& file) {
    if (file.empty()) detail::refuse("the path of the settings", "set", "empty");
    return {std::filesystem::absolute(file), detail::read_settings_file(file)};
  }

  static settings parse(std::string_view text) {
    return {{}, std::string(text.substr(0, max_settings_size + 1))};
  }

  // With no move operations, a handle that was moved from still works.
  settings(const settings&) = default;
  settings& operator=(const settings&) = default;

  /// With an empty name, the whole.
  settings_section operator[](std::string_view name) const { return {state_, name}; }

  /// Reads the file again, and updates all the pipelines that were built from it, or none.
  result<void> reload() const {
    return detail::outcome_of([this] {
      require_file();
      const std::lock_guard in_turn(shared_->mutex);
      state_->apply(detail::read_settings_file(state_->file));
    });
  }

  /// Reloads whenever the file's text has changed, until the last copy of this is destroyed or
  /// `watch` is called again. `on_error` is told of each new failure once, on a thread of the
  /// library's.
  void watch(time_span interval, std::function<void(const failure&)> on_error = {},
             const environment& env = {}) const {
    require_file();
    auto chore = std::make_unique<repeating_chore>(
        env, interval, detail::settings_watch(state_, interval, std::move(on_error), env));
    const std::lock_guard lock(shared_->mutex);
    shared_->watcher.swap(chore);
  }

 private:
  struct shared {
    std::mutex mutex;
    std::unique_ptr<repeating_chore> watcher;
  };

  settings(std::filesystem::path file, std::string text)
      : state_(std::make_shared<detail::settings_state>(std::move(file), std::move(text))) {}

  void require_file() const {
    if (state_->file.empty())
      detail::refuse("what is reloaded", "a file, from settings::load", "a text");
  }

  std::shared_ptr<detail::settings_state> state_;
  std::shared_ptr<shared> shared_ = std::make_shared<shared>();
};

}  // namespace holdfast

// Ties a pipeline's policies to their section of the settings: to build them, and to follow
// reloads.
#pragma once

#include <holdfast/pipeline/chain.hpp>
#include <holdfast/settings/fields.hpp>

namespace holdfast::detail {

/// What one document says of one policy.
class policy_entry {
 public:
  policy_entry(const settings_document& document, const std::string& section,
               const std::string& name)
      : document_(document),
        section_(document.section(section)),
        node_(section_.get(name)),
        path_(section.empty() ? name : section + '.' + name) {}

  bool exists() const noexcept { return node_ != nullptr; }

  /// For telling what a reload has changed.
  toml::table fields() const {
    return exists() && node_->is_table() ? *node_->as_table() : toml::table();
  }

  template <described_struct Options>
  Options laid_over(Options options) const {
    if (exists()) field_reader(document_).read(*node_, path_, options);
    return options;
  }

  /// Calls `use`, and gives what it throws the place of the first option that its message names.
  template <described_struct Options, std::invocable Use>
  auto locating(Use use) const {
    try {
      return use();
    } catch (const std::invalid_argument& error) {
      std::string why = error.what();
      if (why.starts_with("holdfast: ")) why.erase(0, why.find(' ') + 1);
      std::size_t first = why.size();
      std::string culprit;
      for_each_field<Options>([&](std::string_view name, auto) {
        if (const std::size_t at = place_of_word(name, why); at < first) {
          first = at;
          culprit = name;
        }
      });
      if (culprit.empty()) refuse("is refused: " + why);
      const toml::node* const field = exists() ? node_->as_table()->get(culprit) : nullptr;
      const bool leads = why.find(' ') == first + culprit.size();
      why = path_ + '.' + culprit + (leads ? why.substr(why.find(' ')) : " is refused: " + why);
      if (field != nullptr) document_.refuse(*field, why);
      document_.refuse(place(), why + "; the file does not set it");
    }
  }

  [[noreturn]] void refuse(const std::string& why) const {
    document_.refuse(place(), path_ + ' ' + why);
  }

 private:
  const toml::node& place() const noexcept { return exists() ? *node_ : section_; }

  static std::size_t place_of_word(std::string_view word, const std::string& text) {
    const auto is_in_word = [&](std::size_t at) {
      return at < text.size() &&
             (std::isalnum(static_cast<unsigned char>(text[at])) != 0 || text[at] == '_');
    };
    std::size_t at = text.find(word);
    while (at != std::string::npos && (is_in_word(at - 1) || is_in_word(at + word.size()))) {
      at = text.find(word, at + 1);
    }
    return at;
  }

  const settings_document& document_;
  const toml::table& section_;
  const toml::node* node_;
  std::string path_;
};

class policy_binding : pinned {
 public:
  virtual ~policy_binding() = default;

  virtual bool is_gone() const noexcept = 0;

  /// Throws if the policy cannot take what `document` says. Else gives what will apply it.
  virtual job prepare(const settings_document& document) = 0;
};

template <is_described Policy, class Store>
class binding_of final : public policy_binding {
  using options = typename Policy::options;

 public:
  /// `applied` are the fields of the file that the policy has, and `in_code` what they hide.
  binding_of(const policy_ptr<Policy>& holder, const std::shared_ptr<Store>& store,
             std::string section, const options& in_code, toml::table applied)
      : holder_(holder), store_(store), section_(std::move(section)), applied_(std::move(applied)) {
    for_each_field<options>(
        [&](std::string_view, auto field) { in_code_.*field = in_code.*field; });
  }

  bool is_gone() const noexcept override { return holder_.expired(); }

  // A policy whose entry is the same is left alone, with whatever `update` has made of it.
  job prepare(const settings_document& document) override {
    const policy_ptr<Policy> holder = holder_.lock();
    const policy_entry entry(document, section_, name_of_policy<Policy>());
    entry.laid_over(options());
    if (!holder || entry.fields() == applied_) return [] {};
    std::optional<options> next = holder->current_options();
    if constexpr (is_live<Policy>) {
      if (!next)
        entry.refuse("cannot be set, as its policy was given whole and has no current_options()");
      for_each_field<options>([&](std::string_view name, auto field) {
        if (applied_.contains(name)) (*next).*field = in_code_.*field;
      });
      next = entry.laid_over(std::move(*next));
      entry.locating<options>([&] { holder->check(store_.lock(), *next); });
      return [this, holder, next = std::move(*next), fields = entry.fields()] {
        holder->update(next);
        applied_ = fields;
      };
    } else {
      entry.refuse("cannot be changed, as its policy has no update(options)");
    }
  }

 private:
  const std::weak_ptr<policy_holder<Policy>> holder_;
  const std::weak_ptr<Store> store_;
  const std::string section_;
  options in_code_{};  // Only its data: a function there might keep the settings alive.
  toml::table applied_;
};

/// One pipeline's.
class pipeline_binding {
 public:
  template <class... Policies>
  pipeline_binding(std::string section, policy_list<Policies...>)
      : section_(std::move(section)), names_{name_of_policy<Policies>()...} {
    (..., (is_described<Policies> ? void() : fixed_.push_back(name_of_policy<Policies>())));
  }

  /// `args` are those of the pipeline's constructor. A policy that is given whole gets its entry
  /// from the first `prepare`.
  template <class Policy, class Store, class... Args>
  policy_ptr<Policy> make(const settings_document& document, const keyspace<Store>& keys,
                          const Args&... args) {
    if constexpr (is_described<Policy>) {
      using options = typename Policy::options;
      const policy_entry entry(document, section_, name_of_policy<Policy>());
      policy_ptr<Policy> made;
      options in_code{};
      toml::table applied;
      if constexpr (is_given_whole<Policy, Args...>) {
        made = make_policy<Policy>(keys.store(), keys.env(), args...);
        in_code = made->current_options().value_or(in_code);
      } else {
        if constexpr (among<options, Args...>)
          in_code = std::get<const options&>(std::tie(args...));
        const options chosen = entry.laid_over(in_code);
        made = entry.locating<options>(
            [&] { return make_policy<Policy>(keys.store(), keys.env(), chosen); });
        applied = entry.fields();
      }
      policies_.push_back(std::make_unique<binding_of<Policy, Store>>(made, keys.store(), section_,
                                                                      in_code, std::move(applied)));
      return made;
    } else {
      return make_policy<Policy>(keys.store(), keys.env(), args...);
    }
  }

  bool is_gone() const noexcept { return std::ranges::all_of(policies_, &policy_binding::is_gone); }

  void check_names(const settings_document& document) const {
    for (const auto& [key, value] : document.section(section_)) {
      const std::string name(key.str());
      const policy_entry entry(document, section_, name);
      if (std::ranges::count(fixed_, name) != 0) entry.refuse("has no options that a file can set");
      if (std::ranges::count(names_, name) != 0) continue;
      entry.refuse("is no policy of this pipeline" + settings_document::advice(name, names_));
    }
  }

  void prepare(const settings_document& document, std::vector<job>& changes) const {
    check_names(document);
    for (const auto& each : policies_) changes.push_back(each->prepare(document));
  }

 private:
  std::string section_;
  std::vector<std::string> names_;
  std::vector<std::string> fixed_;  // Of the policies that describe no options.
  std::vector<std::unique_ptr<policy_binding>> policies_;
};

}  // namespace holdfast::detail

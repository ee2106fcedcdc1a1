// What an operator does with a pipeline that runs: change its options, and read them and its
// gauges.
#pragma once

#include <holdfast/base/description.hpp>
#include <holdfast/pipeline/chain.hpp>

namespace holdfast::detail {

template <class Store, class... Policies, class... Options>
void update_policies(const chain<Store, Policies...>& of, const Options&... options) {
  const auto given = std::tie(options...);
  const auto with_its_options = [&](auto act) {
    of.for_each([&]<class Policy>(policy_holder<Policy>& holder) {
      if constexpr (is_live<Policy> && (is_options_of<Options, Policy> || ...)) {
        act(holder, std::get<const typename Policy::options&>(given));
      }
    });
  };
  with_its_options([&](auto& holder, const auto& its) { holder.check(of.keys().store(), its); });
  const one_update together;
  with_its_options([](auto& holder, const auto& its) { holder.update(its); });
}

/// With no section the keys are dotted, so that they can stand under any.
template <class Store, class... Policies>
std::string describe_policies(const chain<Store, Policies...>& of, std::string_view section) {
  std::string text;
  std::vector<std::string> named;
  const one_update still;
  of.for_each([&]<class Policy>(const policy_holder<Policy>& holder) {
    if constexpr (is_described<Policy>) {
      const std::string name = toml_key(name_of_policy<Policy>());
      const auto options = holder.current_options();
      if (!options || std::find(named.begin(), named.end(), name) != named.end()) return;
      named.push_back(name);
      if (!text.empty()) text += '\n';
      if (!section.empty()) text += '[' + toml_key(section) + '.' + name + "]\n";
      for (const std::string& each : toml_assignments(*options)) {
        text.append(section.empty() ? name + '.' : "").append(each) += '\n';
      }
    }
  });
  return text.empty() && !section.empty() ? '[' + toml_key(section) + "]\n" : text;
}

template <class Store, class... Policies>
void read_gauges(const chain<Store, Policies...>& of, const gauge_reader& read) {
  of.for_each([&]<class Policy>(const policy_holder<Policy>& holder) {
    if constexpr (has_sibling<Policy, Policies...>) {
      const std::string name = name_of_policy<Policy>();
      read_gauges_of(holder.policy, [&](gauge each) {
        each.policy = name;
        read(each);
      });
    } else {
      read_gauges_of(holder.policy, read);
    }
  });
  if (of.keys().store()) read_gauges_of(*of.keys().store(), read);
}

}  // namespace holdfast::detail

#pragma once

#include <holdfast/settings/document.hpp>
#include <holdfast/settings/duration.hpp>

#include <algorithm>
#include <numeric>

namespace holdfast::detail {
namespace {

const toml::node& toml_at(const void* node) noexcept {
  return *static_cast<const toml::node*>(node);
}

/// The edits that turn one into the other, as far as their first 64 bytes go.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  to = to.substr(0, 64);
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), std::size_t{0});
  for (const char each : from.substr(0, 64)) {
    std::size_t diagonal = row[0]++;
    for (std::size_t at = 1; at < row.size(); ++at) {
      const bool is_same = std::tolower(static_cast<unsigned char>(each)) == to[at - 1];
      const std::size_t best =
          std::min({row[at] + 1, row[at - 1] + 1, diagonal + (is_same ? 0 : 1)});
      diagonal = std::exchange(row[at], best);
    }
  }
  return row.back();
}

/// What to say after `wrong` was none of `known`. With `all`, the words before a list of them, it
/// lists them unless one is close.
std::string spelling_advice(std::string_view wrong, const std::vector<std::string>& known,
                            const std::string& all = {}) {
  if (known.empty()) return {};
  const auto to_wrong = [&](const std::string& each) { return edit_distance(wrong, each); };
  const std::string& nearest = *std::ranges::min_element(known, {}, to_wrong);
  if (all.empty() || to_wrong(nearest) * 3 <= wrong.size()) return "; the nearest is " + nearest;
  return "; " + all + ' ' + toml_list(known);
}

std::size_t place_of_word(std::string_view word, const std::string& text) {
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

}  // namespace

setting::setting(std::shared_ptr<const settings_document> document)
    : document_(std::move(document)),
      node_(static_cast<const toml::node*>(&document_->root())),
      exists_(true) {}

setting setting::section(const std::string& name) const {
  if (name.empty()) return *this;
  setting found = (*this)[name];
  if (!found.exists_) found.node_ = document_->root().at_path(name).node();
  found.exists_ = found.node_ != nullptr;
  if (found.exists_ && toml_at(found.node_).is_table()) return found;
  if (found.exists_) found.refuse("must be a section, as in [" + name + ']');
  names others;
  for (const auto& [key, value] : document_->root()) others.emplace_back(key.str());
  document_->refuse(0, "there is no section [" + name + ']' + spelling_advice(name, others));
}

setting setting::operator[](std::string_view name) const {
  const toml::node* const node = exists_ ? toml::node_view(toml_at(node_))[name].node() : nullptr;
  setting field = *this;
  field.exists_ = node != nullptr;
  if (field.exists_) field.node_ = node;
  field.path_.append(path_.empty() ? "" : ".").append(name);
  return field;
}

bool setting::has_same_fields(const setting& other) const {
  const toml::table none;
  const auto fields = [&](const setting& of) -> const toml::table& {
    return of.exists_ && toml_at(of.node_).is_table() ? *toml_at(of.node_).as_table() : none;
  };
  return fields(*this) == fields(other);
}

void setting::require_options(const names& known) const {
  if (!toml_at(node_).is_table()) refuse("must be a table of options");
  for (const auto& [key, value] : *toml_at(node_).as_table()) {
    if (std::ranges::count(known, key.str()) != 0) continue;
    (*this)[key].refuse("is no option that a file can set" + spelling_advice(key, known));
  }
}

void setting::require_policies(const names& known, const names& fixed) const {
  for (const auto& [key, value] : *toml_at(node_).as_table()) {
    const setting entry = (*this)[key];
    if (std::ranges::count(fixed, key.str()) != 0)
      entry.refuse("has no options that a file can set");
    if (std::ranges::count(known, key.str()) != 0) continue;
    entry.refuse("is no policy of this pipeline" + spelling_advice(key, known, "it has"));
  }
}

std::vector<setting> setting::items() const {
  if (!toml_at(node_).is_array()) refuse("must be a list in brackets");
  std::vector<setting> all;
  for (const toml::node& each : *toml_at(node_).as_array()) {
    all.push_back(*this);
    all.back().node_ = &each;
    all.back().path_ += '[' + std::to_string(all.size() - 1) + ']';
  }
  return all;
}

std::string setting::text() const {
  if (!toml_at(node_).is_string()) refuse("must be text in quotes");
  return toml_at(node_).as_string()->get();
}

time_span setting::duration() const {
  const toml::node& node = toml_at(node_);
  std::string text = node.value_exact<std::string>().value_or("");
  if (node.is_number()) text = node.value<double>() == 0.0 ? "0" : "1";  // It lacks a unit.
  try {
    return duration_reader::read(text);
  } catch (const std::invalid_argument& error) {
    refuse(error.what());
  }
}

std::size_t setting::choice(const names& known) const {
  const std::string text = toml_at(node_).value_exact<std::string>().value_or("");
  const auto found = std::ranges::find(known, text);
  if (found == known.end()) refuse("is none of its choices" + spelling_advice(text, known));
  return static_cast<std::size_t>(found - known.begin());
}

std::string setting::scalar() const {
  const toml::node& node = toml_at(node_);
  if (const auto truth = node.value_exact<bool>()) return toml_value(*truth);
  if (const auto whole = node.value_exact<std::int64_t>()) return toml_value(*whole);
  const auto real = node.value_exact<double>();
  if (!real) return node.value_exact<std::string>().value_or("");
  const bool is_whole = std::abs(*real) < 0x1p53 && *real == std::trunc(*real);
  return is_whole ? toml_value(static_cast<std::int64_t>(*real)) : toml_value(*real);
}

void setting::refuse(const std::string& why) const {
  document_->refuse(toml_at(node_).source().begin.line, path_ + ' ' + why);
}

void setting::blame(std::string why, const names& options) const {
  if (why.starts_with("holdfast: ")) why.erase(0, why.find(' ') + 1);
  const auto place = [&](const std::string& name) { return place_of_word(name, why); };
  const auto first = std::ranges::min_element(options, {}, place);
  if (first == options.end() || place(*first) == std::string::npos) refuse("is refused: " + why);
  const setting field = (*this)[*first];
  const bool is_subject = why.find(' ') == place(*first) + first->size();
  field.refuse((is_subject ? why.substr(why.find(' ') + 1) : "is refused: " + why) +
               (field.exists_ ? "" : "; the file does not set it"));
}

}  // namespace holdfast::detail

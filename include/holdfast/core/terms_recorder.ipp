#pragma once

#include <holdfast/core/terms_recorder.hpp>

#include <algorithm>

namespace holdfast {

void call_info::keep_for(time_span ttl) const {
  if (terms_ != nullptr) terms_->keep_for(attempt_, {}, ttl);
}

void call_info::keep_at_most(time_span ttl) const {
  if (terms_ != nullptr) terms_->keep_at_most(attempt_, ttl);
}

void call_info::keep_as_previous() const {
  if (terms_ != nullptr) terms_->keep_as_previous(attempt_);
}

void call_info::tag(std::string_view name) const {
  terms_ != nullptr ? terms_->tag(attempt_, {}, name) : require_tag(name);
}

void call_info::keep_for(std::string_view key, time_span ttl) const {
  require_key(key);
  if (terms_ != nullptr) terms_->keep_for(attempt_, key, ttl);
}

void call_info::tag(std::string_view key, std::string_view name) const {
  require_key(key);
  terms_ != nullptr ? terms_->tag(attempt_, key, name) : require_tag(name);
}

any_value call_info::previous_value() const noexcept {
  return terms_ != nullptr ? terms_->previous : any_value();
}

attempt_terms::attempt_terms(std::shared_ptr<const void> kept, any_value previous, std::size_t keys)
    : recorder_(detail::make_recycled<detail::terms_recorder>(std::move(kept), previous,
                                                              std::max<std::size_t>(keys, 1))) {}

stated_terms attempt_terms::take_of(std::uint16_t giver, bool is_value) const {
  return recorder_->take(giver, is_value);
}

value_terms stated_terms::of(std::string_view key) const {
  if (!said) return {};
  const auto& [for_all, by_key] = *said;
  const auto own = by_key.find(std::string(key));
  if (own == by_key.end()) return for_all;
  value_terms both{own->second.ttl ? own->second.ttl : for_all.ttl,
                   {},
                   for_all.max_ttl,
                   for_all.stays_as_previous};
  std::ranges::set_union(for_all.tags, own->second.tags, std::back_inserter(both.tags));
  return both;
}

}  // namespace holdfast

namespace holdfast::detail {

inline void add_tag(std::vector<std::string>& tags, std::string_view name) {
  require_tag(name);
  const auto place = std::lower_bound(tags.begin(), tags.end(), name);
  if (place != tags.end() && *place == name) return;
  if (tags.size() == max_tags) {
    refuse("the number of a value's tags", "at most " + std::to_string(max_tags), "more");
  }
  tags.emplace(place, name);
}

value_terms checked_terms(const value_terms& given) {
  value_terms checked{given.ttl, {}, given.max_ttl, given.stays_as_previous};
  for (const std::string& name : given.tags) add_tag(checked.tags, name);
  return checked;
}

void terms_recorder::keep_for(int attempt, std::string_view key, time_span ttl) {
  const std::lock_guard lock(mutex_);
  those_of(attempt, key).ttl = ttl;
}

// Every key gets each tag that is for all, so one of those for each key would cost their square.
void terms_recorder::tag(int attempt, std::string_view key, std::string_view name) {
  const std::size_t most_for_all = std::max<std::size_t>(16, 4096 / keys_);
  const std::lock_guard lock(mutex_);
  std::vector<std::string>& tags = those_of(attempt, key).tags;
  add_tag(tags, name);
  if (!key.empty() || tags.size() <= most_for_all) return;
  std::erase(tags, name);
  refuse("the number of tags for all of " + std::to_string(keys_) + " keys",
         "at most " + std::to_string(most_for_all) + " (tag(key, name) is for one)", "more");
}

void terms_recorder::keep_at_most(int attempt, time_span ttl) {
  const std::lock_guard lock(mutex_);
  those_of(attempt).for_all.max_ttl = ttl;
}

void terms_recorder::keep_as_previous(int attempt) {
  const std::lock_guard lock(mutex_);
  those_of(attempt).for_all.stays_as_previous = true;
}

void terms_recorder::adopt(value_terms terms) {
  const std::lock_guard lock(mutex_);
  those_of(0).for_all = std::move(terms);
}

value_terms& terms_recorder::those_of(int attempt, std::string_view key) {
  terms_by_key& said = those_of(attempt);
  return key.empty() ? said.for_all : said.by_key[std::string(key)];
}

terms_by_key& terms_recorder::those_of(int attempt) {
  const auto number = static_cast<std::uint16_t>(attempt);
  is_written_ = true;
  for (auto each = by_attempt_.rbegin(); each != by_attempt_.rend(); ++each) {
    if (each->first == number) return each->second;
  }
  return by_attempt_.emplace_back(number, terms_by_key()).second;
}

terms_recorder::terms_recorder(std::shared_ptr<const void> kept, any_value value,
                               std::size_t keys) noexcept
    : previous(value), kept_(std::move(kept)), keys_(keys) {}

}  // namespace holdfast::detail

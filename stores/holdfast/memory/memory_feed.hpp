// MemoryJournal's order of all events, and its projections. Its lock guards this.
#pragma once

#include <holdfast/journal.hpp>

#include <algorithm>
#include <map>

namespace holdfast::detail {

class memory_feed {
 public:
  using entry = recorded<journal_record>;

  /// Gives it the next position. It must stay where it is until it is removed.
  void add(entry& event) {
    event.position = ++last_position_;
    by_tag_[{"", event.position}] = &event;
    for (const std::string& tag : event.event.tags) by_tag_[{tag, event.position}] = &event;
  }

  void remove(const entry& event) {
    by_tag_.erase({"", event.position});
    for (const std::string& tag : event.event.tags) by_tag_.erase({tag, event.position});
  }

  feed_page read(std::string_view tag, std::uint64_t after, std::size_t limit) const {
    feed_page page{.up_to = after, .newest = last_position_};
    std::size_t bytes = 0;
    for (auto at = by_tag_.upper_bound({tag, after}); at != by_tag_.end() && at->first.first == tag;
         ++at) {
      page.is_full = page.events.size() == limit || bytes >= page_bytes().size;
      if (page.is_full) return page;
      page.events.push_back(*at->second);
      page.up_to = at->first.second;
      bytes += size_of(at->second->event);
    }
    page.up_to = std::max(after, last_position_);
    return page;
  }

  bool is_awaited(const entry& event) const {
    return std::ranges::any_of(projections_, [&](const auto& each) {
      return each.second.mark.awaits(event.position, event.event.tags);
    });
  }

  journal_record open(const std::string& name, std::string_view tag) {
    const projection& found =
        projections_.try_emplace(name, projection{{name, std::string(tag)}}).first->second;
    if (found.mark.tag != tag) throw registered_for_another_tag(name, found.mark.tag);
    return found.saved;
  }

  void save(const std::string& name, std::uint64_t from, journal_record saved) {
    const auto found = projections_.find(name);
    if (found == projections_.end() || found->second.mark.position != from) {
      throw projection_moved(name);
    }
    found->second.mark.position = saved.sequence;
    found->second.saved = std::move(saved);
  }

  void drop(const std::string& name) { projections_.erase(name); }

  std::vector<projection_mark> marks() const {
    std::vector<projection_mark> all;
    all.reserve(projections_.size());
    for (const auto& each : projections_) all.push_back(each.second.mark);
    return all;
  }

 private:
  struct projection {
    projection_mark mark;
    journal_record saved{};
  };

  std::uint64_t last_position_ = 0;
  std::map<std::pair<std::string_view, std::uint64_t>, const entry*> by_tag_;
  std::map<std::string, projection> projections_;
};

}  // namespace holdfast::detail

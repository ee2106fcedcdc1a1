// Reads a feed from where a named projection left off, and saves how far it has come.
#pragma once

#include <holdfast/actor/feed.hpp>

namespace holdfast::detail {

/// With a `void` state its step is a handler. Else it is a fold, whose state is saved with the
/// position: whichever process saved that pair, it holds each event once.
template <feed_journal Journal, class Event, class State>
class projector {
  static constexpr bool is_fold = !std::is_void_v<State>;

 public:
  projector(std::shared_ptr<Journal> events, std::string name, event_feed<Event> feed,
            stored_t<State> initial)
      : journal_(std::move(events)),
        name_(std::move(name)),
        feed_(checked(std::move(feed))),
        initial_(std::move(initial)),
        state_(initial_) {
    require_set("the journal", journal_);
    require_projection_name(name_);
  }

  const stored_t<State>& state() const noexcept { return state_; }
  time_span poll() const noexcept { return feed_.poll; }

  /// Takes in one page, and gives it with no events.
  template <class Step>
  task<feed_page> read_on(Step& step) {
    if (!is_fold && has_failed_) co_await save();
    has_failed_ = true;
    if (!is_current_) co_await load();
    feed_page page = co_await journal_->read_feed(feed_.tag, position_, feed_.page_size);
    const context& ctx = co_await current_context();
    for (recorded<journal_record>& each : page.events) {
      const std::size_t bytes = each.event.data.size() + 1;
      const recorded<Event> event = decoded(std::move(each), feed_);
      if constexpr (is_fold) {
        is_current_ = false;  // A fold that throws has consumed the state.
        state_ = step(std::move(state_), event);
        is_current_ = true;
      } else {
        if (ctx.stop_requested()) ctx.stop_failure().raise();
        const auto handle = [&] { return step(event); };
        const auto handled = co_await awaited_outcome_of(handle);
        if (!handled) handled.error().raise();
      }
      position_ = event.position;
      unsaved_bytes_ += bytes;
      if (!is_fold && is_time_to_save(ctx)) co_await save();
    }
    position_ = page.up_to;
    if (!page.is_full || is_time_to_save(ctx)) co_await save();
    has_failed_ = false;
    page.events.clear();
    co_return page;
  }

  /// Takes in all that is committed by now, unless `is_wanted()` ends that early.
  template <class Step, std::predicate IsWanted>
  task<void> catch_up(Step& step, IsWanted is_wanted) {
    for (std::uint64_t goal = std::numeric_limits<std::uint64_t>::max(); is_wanted();) {
      const feed_page page = co_await read_on(step);
      goal = std::min(goal, page.newest);
      if (page.up_to >= goal) break;
      if (!page.is_full) co_await sleep_for(std::min<time_span>(feed_.poll, wait_for_commit));
    }
    co_await save();
  }

 private:
  static constexpr std::chrono::seconds most_work_unsaved{1};
  static constexpr std::chrono::milliseconds wait_for_commit{5};

  // While it is behind. A state that grows with its events must not be written again and again.
  bool is_time_to_save(const context& ctx) const noexcept {
    return (!is_fold || unsaved_bytes_ >= saved_bytes_) &&
           ctx.env().passed(later(saved_at_, most_work_unsaved));
  }

  task<void> load() {
    const context& ctx = co_await current_context();
    const journal_record saved = co_await journal_->open_projection(name_, feed_.tag);
    std::optional<stored_t<State>> state;
    if (saved.sequence == 0) {
      state.emplace(initial_);
    } else if (saved.checksum == saved.right_checksum()) {
      state = from_stored_bytes<stored_t<State>>(saved.data);
    }
    if (!state) {  // To start again unasked would miss what has been trimmed.
      throw journal_error(errc::journal_corrupt,
                          "the saved state of projection \"" + name_ +
                              "\" is damaged or of another type: use a new name, or call "
                              "drop_projection");
    }
    state_ = std::move(*state);
    position_ = saved_position_ = saved.sequence;
    saved_bytes_ = saved.data.size();
    unsaved_bytes_ = 0;
    saved_at_ = ctx.now();
    is_current_ = true;
  }

  /// If another process has saved meanwhile, the next page starts from what that one has.
  task<void> save() {
    if (unsaved_bytes_ == 0 || !is_current_) co_return;
    const context& ctx = co_await current_context();
    journal_record saved = sealed(position_, to_stored_bytes(state_));
    const std::size_t bytes = saved.data.size();
    const auto write = [&] {
      return journal_->save_projection(name_, saved_position_, std::move(saved));
    };
    const result<void> written = co_await awaited_outcome_of(write);
    if (!written && written.error().code() != errc::journal_conflict) written.error().raise();
    is_current_ = written.ok();
    saved_position_ = position_;
    saved_bytes_ = bytes;
    saved_at_ = ctx.now();
    unsaved_bytes_ = 0;
  }

  std::shared_ptr<Journal> journal_;
  std::string name_;
  event_feed<Event> feed_;
  stored_t<State> initial_;
  stored_t<State> state_;
  std::uint64_t position_ = 0;
  std::uint64_t saved_position_ = 0;
  std::size_t saved_bytes_ = 0;
  std::size_t unsaved_bytes_ = 0;  // Of the events since.
  time_point saved_at_;
  bool is_current_ = false;
  bool has_failed_ = false;  // In its last page.
};

}  // namespace holdfast::detail

// A state that follows one key of a journal.
#pragma once

#include <holdfast/actor/event_source.hpp>
#include <holdfast/core/operation.hpp>

namespace holdfast::detail {

template <journal Journal, class State, class Event>
class key_fold {
 public:
  /// Told of a snapshot that cannot be used, which costs time and loses nothing.
  using warning = std::function<void(const failure&)>;

  key_fold(std::shared_ptr<Journal> events, event_source<State, Event> source)
      : journal_(std::move(events)), source_(checked(std::move(source))), state_(source_.initial) {
    require_set("the journal", journal_);
  }

  const event_source<State, Event>& source() const noexcept { return source_; }
  const State& state() const noexcept { return state_; }
  std::uint64_t sequence() const noexcept { return sequence_; }

  /// Folds in what is new. It never writes.
  task<void> catch_up(bool uses_snapshots, const warning& warn) {
    // Before the head, which another writer moves before it saves a snapshot.
    std::optional<journal_record> snapshot;
    if (sequence_ == 0) snapshot = co_await snapshot_up_to(newest);
    const auto ask_last = [this] { return journal_->last_sequence(source_.key); };
    const std::uint64_t last = co_await call_journal(ask_last);
    if (last < sequence_) throw corrupt(last + 1, "it is missing");
    co_await require_events_of(snapshot, last, warn);
    if (uses_snapshots) co_await jump_to(std::move(snapshot), warn);

    const auto ask_page = [this] {
      if constexpr (paged_journal<Journal>) {
        return journal_->read(source_.key, sequence_, source_.page_size, page_bytes());
      } else {
        return journal_->read(source_.key, sequence_, source_.page_size);
      }
    };
    for (bool has_more = true; has_more;) {
      const std::vector<journal_record> page = co_await call_journal(ask_page);
      const bool has_gap = page.empty() ? sequence_ < last : page.front().sequence != sequence_ + 1;
      if (has_gap) {  // Which is right only if a snapshot stands for what was trimmed.
        const std::uint64_t before = sequence_;
        if (uses_snapshots) {
          std::optional<journal_record> since = co_await snapshot_up_to(newest);
          co_await jump_to(std::move(since), warn);
        }
        if (sequence_ == before) throw corrupt(sequence_ + 1, "it is missing");
        continue;
      }
      for (const journal_record& record : page) apply(record);
      has_more = page.size() == source_.page_size || sequence_ < last;
    }
  }

  /// `catch_up`, for a key that others may erase and use again. It reads its own last event back,
  /// which shows in one call that nothing has changed, or that the history is another.
  task<void> follow(bool uses_snapshots, const warning& warn) {
    if (sequence_ != 0) {
      const auto ask = [this] { return journal_->read(source_.key, sequence_ - 1, 2); };
      const std::vector<journal_record> seen = co_await call_journal(ask);
      if (!seen.empty() && seen.front().sequence == sequence_) {
        if (last_checksum_.value_or(seen.front().checksum) != seen.front().checksum) {
          rewind();
        } else {
          last_checksum_ = seen.front().checksum;
          if (seen.size() == 1) co_return;
        }
      }
    }
    const bool may_be_erased = sequence_ != 0;
    const auto read_on = [&] { return catch_up(uses_snapshots, warn); };
    const result<void> caught_up = co_await awaited_outcome_of(read_on);
    if (caught_up) co_return;
    if (!may_be_erased || caught_up.error().code() != errc::journal_corrupt) caught_up.value();
    rewind();
    co_await read_on();
  }

  std::vector<journal_record> encode(const std::vector<Event>& events) const {
    std::vector<journal_record> records;
    for (const Event& event : events) {
      records.push_back(sealed(sequence_ + records.size() + 1, event_codec<Event>::encode(event)));
      if (source_.tags) records.back().tags = source_.tags(event);
    }
    return records;
  }

  template <std::same_as<timer_writes>... Timers>
  task<void> append(std::vector<journal_record> records, const Timers&... timers) {
    const auto write = [&] {
      return journal_->append(source_.key, sequence_, std::move(records), timers...);
    };
    co_await call_journal(write);
  }

  /// The key's timer of that name; or all of them, if it is empty.
  task<std::vector<stored_timer>> timers(std::string name) const {
    const auto ask = [&] { return journal_->timers(source_.key, name); };
    co_return co_await call_journal(ask);
  }

  /// For events that it has appended, the last of which had that checksum.
  void apply(const std::vector<Event>& events, std::uint32_t checksum) {
    for (const Event& event : events) fold_in(event);
    last_checksum_ = checksum;
  }

  task<void> snapshot_if_due(const warning& warn) {
    if constexpr (encodable<State>) {
      if (source_.snapshot_every == 0 || sequence_ - snapshot_ < source_.snapshot_every) co_return;
      snapshot_ = sequence_;
      const auto write = [this] {
        return journal_->save_snapshot(source_.key, sealed(sequence_, to_stored_bytes(state_)));
      };
      const result<void> saved = co_await awaited_outcome_of(write);
      const context& ctx = co_await current_context();
      if (saved || ctx.stop_requested()) co_return;
      warn(fail(error(errc::journal_failed, "snapshot", sequence_, saved.error().message())));
    }
    co_return;
  }

 private:
  static constexpr std::uint64_t newest = std::numeric_limits<std::int64_t>::max();

  /// Back to before the first event.
  void rewind() {
    state_ = source_.initial;
    sequence_ = snapshot_ = 0;
    last_checksum_.reset();
  }

  void apply(const journal_record& record) {
    fold_in(decode(record));
    last_checksum_ = record.checksum;
  }

  void fold_in(const Event& event) {
    try {
      state_ = source_.fold(std::move(state_), event);
      ++sequence_;
    } catch (...) {
      const std::uint64_t number = sequence_ + 1;
      rewind();  // The fold has consumed the state.
      throw corrupt(number, "the fold failed: " + fail(std::current_exception()).message());
    }
  }

  journal_error error(errc code, const char* kind, std::uint64_t number,
                      const std::string& why) const {
    return record_error(code, source_.key, kind, number, why);
  }

  journal_error corrupt(std::uint64_t number, const std::string& why) const {
    return error(errc::journal_corrupt, "event", number, why);
  }

  /// Gives whatever the journal throws a `journal_` code, the key and the event's number.
  template <std::invocable Call, class T = value_in_t<std::invoke_result_t<const Call&>>>
  task<T> call_journal(const Call& call) const {
    const context& ctx = co_await current_context();
    result<T> outcome = co_await awaited_outcome_of(call);
    if (outcome) co_return std::move(outcome).value();
    if (ctx.stop_requested()) ctx.stop_failure().raise();
    errc code = errc::journal_failed;
    for (const errc known :
         {errc::journal_conflict, errc::journal_corrupt, errc::journal_incompatible}) {
      if (outcome.error().code() == known) code = known;
    }
    throw error(code, "event", sequence_ + 1, outcome.error().message());
  }

  Event decode(const journal_record& record) const {
    if (record.sequence != sequence_ + 1) throw corrupt(sequence_ + 1, "it is missing");
    return decode_event(source_.key, record, source_.upgrade);
  }

  task<std::optional<journal_record>> snapshot_up_to(std::uint64_t limit) const {
    if (limit <= sequence_) co_return std::nullopt;
    const auto load = [&] { return journal_->load_snapshot(source_.key, limit); };
    std::optional<journal_record> found = co_await call_journal(load);
    if (found && (found->sequence <= sequence_ || found->sequence > limit)) found.reset();
    co_return found;
  }

  task<void> pass_over(std::optional<journal_record>& snapshot, const warning& warn) const {
    warn(fail(error(errc::journal_corrupt, "snapshot", snapshot->sequence,
                    "it cannot be read, and is passed over")));
    snapshot = co_await snapshot_up_to(snapshot->sequence - 1);
  }

  /// A sound snapshot beyond the head shows that events are lost. Their numbers must not be used
  /// again: a later recovery would take it for the fold of the new ones.
  task<void> require_events_of(std::optional<journal_record>& snapshot, std::uint64_t last,
                               const warning& warn) const {
    while (snapshot && snapshot->sequence > last) {
      if (snapshot->checksum == snapshot->right_checksum()) {
        throw corrupt(last + 1, "it is missing, though there is a snapshot after event " +
                                    std::to_string(snapshot->sequence));
      }
      co_await pass_over(snapshot, warn);
    }
  }

  /// Moves on to `snapshot`, or else to the newest before it that can be read, if there is one.
  task<void> jump_to([[maybe_unused]] std::optional<journal_record> snapshot, const warning& warn) {
    if constexpr (encodable<State>) {
      while (snapshot) {
        auto state = outcome_of([&] { return from_stored_bytes<State>(snapshot->data); });
        if (snapshot->checksum == snapshot->right_checksum() && state && *state) {
          state_ = std::move(**state);
          snapshot_ = sequence_ = snapshot->sequence;
          last_checksum_.reset();
          break;
        }
        co_await pass_over(snapshot, warn);
      }
    }
    co_return;
  }

  std::shared_ptr<Journal> journal_;
  event_source<State, Event> source_;
  State state_;
  std::uint64_t sequence_ = 0;
  std::uint64_t snapshot_ = 0;  // The number of the last one that was loaded or saved.
  std::optional<std::uint32_t> last_checksum_;  // Of event `sequence_`, if it has seen that.
};

}  // namespace holdfast::detail

// A bounded queue of messages, and the senders that wait for room in it.
//
// Senders fill one buffer under the actor's lock. The actor borrows all of it at once, and reads it
// with no lock, so a message costs no allocation and the two sides seldom meet.
#pragma once

#include <holdfast/actor/backlog.hpp>
#include <holdfast/actor/options.hpp>
#include <holdfast/sync/task_line.hpp>

#include <boost/mp11/algorithm.hpp>

#include <variant>
#include <vector>

namespace holdfast::detail {

/// A message on its way in. It is moved from only if it is accepted.
struct envelope {
  std::size_t tag = 0;  ///< Its type's place among those that the actor takes.
  void* message = nullptr;
  bool needs_no_room = false;  ///< A flow's last message, or a durable timer's reminder.
  const question_ptr* asked = nullptr;
  bool is_accepted = false;
};

/// Destroys the messages that it holds, after showing each to its argument.
using dropped_mail = std::function<void(const std::function<void(const any_value&)>&)>;

/// Hold the actor's lock, unless a function says otherwise.
class mailbox : pinned {
 public:
  task_line<envelope> senders;

  /// Nothing if it takes no such message. It needs no lock.
  virtual std::optional<std::size_t> tag_of(const std::type_info& type) const noexcept = 0;

  bool offer(envelope& given) {
    if (given.needs_no_room || (senders.empty() && has_room())) accept(given);
    return given.is_accepted;
  }

  /// Call it after a sender has joined the line, and after `take` if `has_senders`.
  void admit_senders() {
    has_senders_ = true;  // Before the look for room, so that this or `take` sees the other.
    while (!senders.empty() && has_room()) accept(senders.serve());
    has_senders_ = !senders.empty();
  }

  void refuse_senders() noexcept {
    while (!senders.empty()) senders.serve();
  }

  /// While it is shut it has no room.
  void shut(bool is_shut) noexcept { is_shut_ = is_shut; }

  bool has_mail() const noexcept { return inbox_count_ != 0 || has_lent(); }

  /// How many messages were lent last.
  std::size_t batch_size() const noexcept { return lent_count_; }

  /// Whether the actor has a message to `take`.
  bool lend() noexcept {
    if (has_lent()) return true;
    lent_count_ = std::exchange(inbox_count_, 0);
    taken_.store(0, std::memory_order_relaxed);
    swap_buffers();
    return lent_count_ != 0;
  }

  // These three are for the actor's turn, and need no lock.
  bool has_lent() const noexcept { return taken_.load(std::memory_order_relaxed) < lent_count_; }
  std::size_t take() noexcept { return taken_.fetch_add(1); }
  bool has_senders() const noexcept { return has_senders_; }

  /// Null if there are none. What is lent stays unless `with_lent`: the actor may be reading it.
  dropped_mail drop(bool with_lent) {
    if (inbox_count_ == 0 && !(with_lent && has_lent())) return nullptr;
    inbox_count_ = 0;
    if (with_lent) taken_ = lent_count_;
    return remove(with_lent);
  }

  /// For an empty mailbox: gives back what a burst made it allocate.
  virtual void shrink() noexcept = 0;

 protected:
  explicit mailbox(std::size_t capacity) noexcept : capacity_(capacity) {}
  ~mailbox() = default;

  virtual void push(const envelope& given) = 0;
  virtual void swap_buffers() noexcept = 0;
  virtual dropped_mail remove(bool with_lent) = 0;

 private:
  // The first test spares a sender the read of a counter that the actor keeps writing.
  bool has_room() const noexcept {
    const std::size_t most = inbox_count_ + lent_count_;
    return !is_shut_ && (most < capacity_ || most - taken_ < capacity_);
  }

  void accept(envelope& given) {
    push(given);
    ++inbox_count_;
    given.is_accepted = true;
  }

  const std::size_t capacity_;
  std::size_t inbox_count_ = 0;
  std::size_t lent_count_ = 0;
  std::atomic<std::size_t> taken_{0};
  std::atomic<bool> has_senders_{false};
  bool is_shut_ = false;
};

template <std::move_constructible... Messages>
class mailbox_of final : public mailbox {
 public:
  explicit mailbox_of(std::size_t capacity) noexcept : mailbox(capacity) {}

  std::optional<std::size_t> tag_of(const std::type_info& type) const noexcept override {
    std::size_t tag = 0;
    if ((... || (++tag, type == typeid(Messages)))) return tag - 1;
    return std::nullopt;
  }

  /// Gives `use` the next lent message and its question, and then destroys it.
  template <class Use>
  void open(std::size_t index, Use use) {
    letter& next = lent_[index];
    std::visit([&](auto& message) { use(message, next.asked); }, *next.message);
    next.message.reset();
    if (index + 1 == lent_.size()) lent_.clear();
  }

  void shrink() noexcept override {
    constexpr std::size_t bytes_kept = 128;
    for (letters* each : {&inbox_, &lent_}) {
      if (each->capacity() > std::max<std::size_t>(1, bytes_kept / sizeof(letter))) {
        letters().swap(*each);
      }
    }
  }

 private:
  struct letter {
    template <std::size_t tag, class Message>
    letter(std::in_place_index_t<tag> place, Message& given, question_ptr of_sender)
        : message(std::in_place, place, std::move(given)), asked(std::move(of_sender)) {}

    std::optional<std::variant<Messages...>> message;
    question_ptr asked;
  };
  using letters = std::vector<letter>;

  void push(const envelope& given) override {
    boost::mp11::mp_with_index<sizeof...(Messages)>(given.tag, [&](auto tag) {
      using message = std::variant_alternative_t<tag, std::variant<Messages...>>;
      inbox_.emplace_back(std::in_place_index<tag>, *static_cast<message*>(given.message),
                          given.asked != nullptr ? *given.asked : nullptr);
    });
  }

  void swap_buffers() noexcept override { inbox_.swap(lent_); }

  dropped_mail remove(bool with_lent) override {
    const auto both = std::make_shared<std::array<letters, 2>>();
    if (with_lent) both->front().swap(lent_);
    both->back().swap(inbox_);
    return [both](const auto& show) {
      for (letters& some : *both) {
        for (letter& each : some) {
          if (!each.message) continue;
          std::visit([&](const auto& message) { show(any_value::of(message)); }, *each.message);
          each.message.reset();
        }
      }
    };
  }

  letters inbox_;
  letters lent_;
};

}  // namespace holdfast::detail

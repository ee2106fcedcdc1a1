// Which entities of a family are live. roster.ipp defines the functions.
//
// An entity is one cell through all its lives, so its mail keeps its order and its lives cannot
// overlap. Between them it is asleep: it is nobody's child, and lasts only while a reference does.
// A message wakes it. It then waits for one of `max_live` places, which others give up: those that
// are idle at once, and failing that the oldest, after the mail that they have in hand.
#pragma once

#include <holdfast/actor/cell.hpp>

#include <unordered_map>

namespace holdfast::detail {

/// What an entity has beyond an actor.
struct entity_state : pinned {
  enum class standing : unsigned char { away, waiting, staying, going, yielding };

  struct link : plain_list_hook {
    cell* of = nullptr;
  };

  entity_state(std::shared_ptr<roster> in, cell& entity);
  ~entity_state();

  const std::shared_ptr<roster> family;
  const std::string id;
  const std::shared_ptr<const system_state> system;

  // Guarded by the lock of the family's cell.
  link in_line;  ///< Among those that wait, or those that stay.
  link in_idle;
  standing now = standing::away;
  bool is_listed_idle = false;

  // Guarded by the entity's lock.
  bool has_place = false;
  bool must_leave = false;

  // For its turns.
  bool has_worked = false;  ///< In this life.
  bool has_told_of_rest = false;
};

class roster : public std::enable_shared_from_this<roster>, pinned {
 public:
  using maker = std::function<cell_ptr(std::string id)>;

  roster(std::size_t max_live, std::size_t max_waiting) noexcept
      : max_live_(max_live), max_waiting_(max_waiting) {}

  /// The one cell with this id, which `make` makes if there is none.
  cell_ptr find(std::string_view id, const cell_ptr& parent, const maker& make);

  std::size_t live() const noexcept { return live_; }

  // For the rest, hold the lock of the family's cell, and no entity's.
  bool has_room() const noexcept { return waiting_.size() < max_waiting_; }
  void move(entity_state& entity, entity_state::standing to) noexcept;
  void note_rest(entity_state& entity) noexcept;

  /// Gives out the free places, and has one entity leave for each that still waits.
  void settle();

  ask_shedder backlog;  ///< It needs no lock.

 private:
  friend entity_state;

  struct hash_of_text : std::hash<std::string_view> {
    using is_transparent = void;
  };

  void unlist_idle(entity_state& entity) noexcept;

  const std::size_t max_live_;
  const std::size_t max_waiting_;
  intrusive_list<entity_state::link, true> waiting_;
  intrusive_list<entity_state::link> staying_;  // The oldest first.
  intrusive_list<entity_state::link> idle_;     // As they came to rest. Some are at work again.
  std::size_t going_ = 0;
  std::size_t yielding_ = 0;
  std::atomic<std::size_t> live_{0};

  std::mutex directory_mutex_;
  std::unordered_map<std::string, std::weak_ptr<cell>, hash_of_text, std::equal_to<>> directory_;
};

}  // namespace holdfast::detail

// References to actors, typed by the messages that they can carry.
#pragma once

#include <holdfast/actor/cell.hpp>

#include <numeric>

namespace holdfast {

namespace detail {

/// The library's way into a reference.
struct ref_access {
  template <class Ref>
  static const cell_ptr& cell_of(const Ref& ref) noexcept {
    return ref.cell_;
  }

  template <class Message, class Ref>
  static std::size_t tag_of(const Ref& ref) noexcept {
    return ref.tags_[boost::mp11::mp_find<Ref, Message>::value];
  }

  /// For an actor that takes exactly these messages, in this order.
  template <class Ref>
  static Ref to(cell_ptr actor) noexcept {
    Ref ref;
    ref.cell_ = std::move(actor);
    std::iota(ref.tags_.begin(), ref.tags_.end(), std::uint16_t{0});
    return ref;
  }
};

}  // namespace detail

/// Cheap to copy, and safe to use from any thread, also once the actor or its system has gone.
/// It converts to a reference that carries fewer messages; `actor_ref<>` carries none.
template <class... Messages>
class actor_ref {
 public:
  /// Refers to no actor, and behaves as one that has stopped.
  actor_ref() = default;

  template <class... More>
    requires(detail::among<Messages, More...> && ...)
  actor_ref(const actor_ref<More...>& wider) noexcept
      : cell_(detail::ref_access::cell_of(wider)),
        tags_{static_cast<std::uint16_t>(detail::ref_access::tag_of<Messages>(wider))...} {}

  /// Whether it refers to an actor, stopped or not.
  explicit operator bool() const noexcept { return cell_ != nullptr; }

  std::string name() const { return cell_ ? cell_->name() : std::string(); }
  bool has_stopped() const { return !cell_ || cell_->has_stopped(); }

  /// The same actor, for `Others`; or no actor, if it does not take them all.
  template <class... Others>
  actor_ref<Others...> as() const noexcept {
    actor_ref<Others...> other;
    if (!cell_ || !(cell_->mail().tag_of(typeid(Others)) && ...)) return other;
    other.cell_ = cell_;
    other.tags_ = {static_cast<std::uint16_t>(*cell_->mail().tag_of(typeid(Others)))...};
    return other;
  }

  template <class... Others>
  bool operator==(const actor_ref<Others...>& other) const noexcept {
    return cell_ == detail::ref_access::cell_of(other);
  }

 private:
  template <class... Others>
  friend class actor_ref;
  friend detail::ref_access;

  detail::cell_ptr cell_;
  std::array<std::uint16_t, sizeof...(Messages)> tags_{};
};

/// An actor's view of its family. It can be copied and kept, and is a parent for `spawn`.
template <>
class actor_context<> {
 public:
  explicit actor_context(detail::cell_ptr actor) noexcept : cell_(std::move(actor)) {}

  const std::string& name() const noexcept { return cell_->name(); }
  actor_ref<> self() const noexcept { return untyped(cell_); }
  actor_ref<> parent() const noexcept { return untyped(cell_->parent()); }

  /// No actor if there is no such child, it is stopping, or it does not take `Messages`.
  template <class... Messages>
  actor_ref<Messages...> child(std::string_view name) const {
    return untyped(cell_->child(name)).as<Messages...>();
  }

  /// Those that are not stopping, by name and then by age.
  std::vector<actor_ref<>> children() const {
    std::vector<actor_ref<>> all;
    for (detail::cell_ptr& each : cell_->children()) all.push_back(untyped(std::move(each)));
    return all;
  }

 private:
  friend detail::ref_access;

  static actor_ref<> untyped(detail::cell_ptr actor) noexcept {
    return detail::ref_access::to<actor_ref<>>(std::move(actor));
  }

  detail::cell_ptr cell_;
};

/// What a handler is given: its `self` carries the actor's messages.
template <class... Messages>
class actor_context : public actor_context<> {
 public:
  using actor_context<>::actor_context;

  actor_ref<Messages...> self() const noexcept {
    return detail::ref_access::to<actor_ref<Messages...>>(detail::ref_access::cell_of(base()));
  }

 private:
  const actor_context<>& base() const noexcept { return *this; }
};

class actor_system;

/// What an actor can be spawned under: a system, a reference or a context.
class actor_parent {
 public:
  actor_parent(const actor_system& system) noexcept;
  actor_parent(const actor_context<>& ctx) noexcept : cell_(detail::ref_access::cell_of(ctx)) {}

  template <class... Messages>
  actor_parent(const actor_ref<Messages...>& ref) noexcept
      : cell_(detail::ref_access::cell_of(ref)) {}

 private:
  friend detail::ref_access;
  detail::cell_ptr cell_;
};

}  // namespace holdfast

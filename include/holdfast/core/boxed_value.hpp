// A value of any type, which knows that type. Compiled policies pass a call's value on as one.
#pragma once

#include <holdfast/any_value.hpp>
#include <holdfast/result.hpp>

#include <array>
#include <new>

namespace holdfast {

namespace detail {

/// What compiled code needs in order to hold a value of some type.
struct value_kind {
  bool is_over_aligned() const noexcept { return alignment > __STDCPP_DEFAULT_NEW_ALIGNMENT__; }

  const std::type_info& type;
  std::size_t size;
  std::size_t alignment;
  bool is_small;                             ///< Its bytes can be copied, and fit inside a box.
  void (*copy)(void* to, const void* from);  ///< Null if nothing may copy it.
  void (*destroy)(void* value) noexcept;
};

inline constexpr std::size_t box_room = 2 * sizeof(void*);

template <class T>
concept small_value =
    std::is_trivially_copyable_v<T> && sizeof(T) <= box_room && alignof(T) <= alignof(void*);

/// Makes a `T` at `to` from the `From` at `from`, which it moves unless that is a const reference.
template <class T, class From>
void construct_from(void* to, const void* from) {
  using given = std::remove_reference_t<From>;
  ::new (to) T(static_cast<From&&>(*static_cast<given*>(const_cast<void*>(from))));
}

template <class T>
void destroy_value(void* value) noexcept {
  static_cast<T*>(value)->~T();
}

// A vector of move-only values claims to be copyable, so a copy is compiled only where it is used.
template <class T, bool is_copied = true>
inline constexpr value_kind kind_of{
    typeid(T),        sizeof(T), alignof(T), small_value<T>, &construct_from<T, const T&>,
    &destroy_value<T>};
template <class T>
inline constexpr value_kind kind_of<T, false>{typeid(T),      sizeof(T), alignof(T),
                                              small_value<T>, nullptr,   &destroy_value<T>};

}  // namespace detail

/// Small values lie inside it, and the rest in recycled memory. Moving a box never moves its
/// value's memory, unless that is small. A call of no value has a `std::monostate`.
class boxed_value {
 public:
  boxed_value() = default;

  template <std::move_constructible T>
  static boxed_value of(T value) {
    return {detail::kind_of<T, std::copy_constructible<T>>, std::move(value)};
  }

  /// `kind` is that of `value`.
  template <class T, class Plain = std::remove_cvref_t<T>>
  boxed_value(const detail::value_kind& kind, T&& value) : kind_(&kind) {
    if constexpr (detail::small_value<Plain>) {
      ::new (room_.data()) Plain(std::forward<T>(value));
    } else {
      fill(&detail::construct_from<Plain, T>, static_cast<const void*>(std::addressof(value)));
    }
  }

  /// Holds what `construct` makes of `from`.
  boxed_value(const detail::value_kind& kind, void (*construct)(void*, const void*),
              const void* from)
      : kind_(&kind) {
    fill(construct, from);
  }

  /// Throws `std::logic_error` for the value of a pipeline in which no policy `shares_runs`.
  boxed_value(const boxed_value& other);

  boxed_value(boxed_value&& other) noexcept
      : kind_(std::exchange(other.kind_, nullptr)),
        outside_(std::exchange(other.outside_, nullptr)),
        room_(other.room_) {}

  boxed_value& operator=(boxed_value other) noexcept {
    std::swap(kind_, other.kind_);
    std::swap(outside_, other.outside_);
    std::swap(room_, other.room_);
    return *this;
  }

  ~boxed_value() {
    if (outside_ != nullptr) release();
  }

  /// Null unless it is exactly a `T`.
  template <class T>
  T* as() noexcept {
    return kind_ != nullptr && kind_->type == typeid(T) ? static_cast<T*>(address()) : nullptr;
  }
  template <class T>
  const T* as() const noexcept {
    return const_cast<boxed_value*>(this)->as<T>();
  }

  /// The same, but it throws `std::logic_error` for another type.
  template <class T>
  T& get() {
    T* const found = as<T>();
    if (found == nullptr) refuse_as(typeid(T));
    return *found;
  }
  template <class T>
  const T& get() const {
    return const_cast<boxed_value*>(this)->get<T>();
  }

  explicit operator bool() const noexcept { return kind_ != nullptr; }

  /// `void` if it is empty.
  const std::type_info& type() const noexcept {
    return kind_ != nullptr ? kind_->type : typeid(void);
  }

  const void* address() const noexcept { return outside_ != nullptr ? outside_ : room_.data(); }
  void* address() noexcept { return outside_ != nullptr ? outside_ : room_.data(); }

  /// Valid until the box is moved or destroyed.
  any_value view() const noexcept;

 private:
  void fill(void (*construct)(void*, const void*), const void* from);
  void release() noexcept;
  [[noreturn]] void refuse_as(const std::type_info& wanted) const;

  const detail::value_kind* kind_ = nullptr;
  void* outside_ = nullptr;
  alignas(void*) std::array<std::byte, detail::box_room> room_{};
};

/// A call's result, whatever the type of its value.
using any_result = result<boxed_value>;

namespace detail {

/// Moves a value out of its box. One of another type, and a move that throws, give a failure.
struct unboxing {
  template <class T>
  HOLDFAST_HOT void fill(result<T>& typed) const noexcept {
    try {
      if (!boxed) {
        typed.set_error(boxed.error());
      } else if constexpr (std::same_as<T, boxed_value>) {
        typed.set_value(std::move(*boxed));
      } else {
        typed.set_value(std::move(boxed->get<stored_t<T>>()));
      }
      history_of(typed) = history_of(boxed);
    } catch (...) {
      typed.set_error(fail(std::current_exception()));
    }
  }

  any_result& boxed;
};

template <class T>
result<T> unbox(any_result& boxed) noexcept {
  result<T> typed;
  unboxing{boxed}.fill(typed);
  return typed;
}

}  // namespace detail
}  // namespace holdfast

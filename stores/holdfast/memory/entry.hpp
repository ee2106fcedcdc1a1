// A key and its value in a memory store, in one allocation.
#pragma once

#include <holdfast/base/intrusive_list.hpp>
#include <holdfast/base/require.hpp>

#include <boost/smart_ptr/intrusive_ptr.hpp>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <limits>
#include <new>
#include <string_view>
#include <utility>

namespace holdfast::detail {

struct hashed_key {
  explicit hashed_key(std::string_view key) noexcept
      : text(key), hash(std::hash<std::string_view>{}(key)) {}

  /// Most keys fit two words, which may overlap. For those `memcmp` costs a call, and reads ahead
  /// into a cache line that a hit does not need.
  HOLDFAST_HOT bool is(std::string_view other) const noexcept {
    const std::size_t size = text.size();
    if (size != other.size()) return false;
    const auto same_ends = [&](std::size_t word) {
      return std::memcmp(text.data(), other.data(), word) == 0 &&
             std::memcmp(&text[size - word], &other[size - word], word) == 0;
    };
    if (size > 16 || size < 2) return text == other;
    return size >= 8 ? same_ends(8) : size >= 4 ? same_ends(4) : same_ends(2);
  }

  std::string_view text;
  std::size_t hash;
};

/// Small, since a hit among many keys is mostly cache misses: its dynamic type stands for its
/// value's, and it counts its own references.
class memory_entry : public plain_list_hook, pinned {
 public:
  virtual ~memory_entry() = default;

  friend void intrusive_ptr_add_ref(memory_entry* entry) noexcept { ++entry->references_; }

  friend void intrusive_ptr_release(memory_entry* entry) noexcept {
    if (--entry->references_ == 0) delete entry;
  }

  std::string_view key() const noexcept { return {key_, std::size_t{last_of_key_} + 1}; }

  std::size_t weight = 0;
  time_point expires;

  // These three, and the list hook, belong to the order of eviction.
  std::atomic<std::uint64_t> last_use{0};
  std::atomic<std::uint8_t> credit{0};
  std::uint8_t queue = 0;

 protected:
  /// Copies `key`, which is not empty, to `room`.
  memory_entry(std::string_view key, char* room) noexcept
      : last_of_key_(static_cast<std::uint16_t>(key.size() - 1)), key_(room) {
    static_assert(max_key_size - 1 <= std::numeric_limits<std::uint16_t>::max());
    key.copy(room, key.size());
  }

 private:
  std::uint16_t last_of_key_;
  std::atomic<std::uint32_t> references_{0};
  const char* key_;
};

using memory_entry_ptr = boost::intrusive_ptr<memory_entry>;

/// The key's bytes follow it.
template <std::copy_constructible T>
class memory_entry_of final : public memory_entry {
 public:
  static memory_entry_ptr make(std::string_view key, T&& held) {
    return new (key) memory_entry_of(key, std::move(held));
  }

  static void* operator new(std::size_t size, std::string_view key) {
    if constexpr (is_over_aligned) {
      return ::operator new(size + key.size(), std::align_val_t{alignof(T)});
    } else {
      return ::operator new(size + key.size());
    }
  }

  static void operator delete(void* memory) noexcept {
    if constexpr (is_over_aligned) {
      ::operator delete(memory, std::align_val_t{alignof(T)});
    } else {
      ::operator delete(memory);
    }
  }

  /// For a value whose move throws.
  static void operator delete(void* memory, std::string_view) noexcept { operator delete(memory); }

  const T value;

 private:
  static constexpr bool is_over_aligned = alignof(T) > __STDCPP_DEFAULT_NEW_ALIGNMENT__;

  memory_entry_of(std::string_view key, T&& held)
      : memory_entry(key, reinterpret_cast<char*>(this + 1)), value(std::move(held)) {}
};

/// Keeps removed entries alive, and allocates nothing. Declare it before the locks, so that their
/// values die after those are released.
class removed_entries : pinned {
 public:
  removed_entries() = default;
  ~removed_entries() {
    entries_.clear_and_dispose([](memory_entry* entry) { intrusive_ptr_release(entry); });
  }

  /// `entry` must be in no other list.
  void keep(memory_entry_ptr entry) noexcept { entries_.push_back(*entry.detach()); }

 private:
  intrusive_list<memory_entry> entries_;
};

}  // namespace holdfast::detail

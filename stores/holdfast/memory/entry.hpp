// A key and its value in a memory store, in one allocation.
#pragma once

#include <holdfast/base/intrusive_list.hpp>
#include <holdfast/base/require.hpp>
#include <holdfast/memory/memory_store.hpp>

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

/// Small, since a hit among many keys is mostly cache misses: it counts its own references. After
/// it come its terms, if it has any, its value and its key.
class memory_entry : public plain_list_hook, pinned {
 public:
  /// `key` is not empty.
  static boost::intrusive_ptr<memory_entry> make(std::string_view key, const new_value& given) {
    const bool has_terms = given.terms != nullptr && !given.terms->is_plain();
    const std::size_t value_at = place_of_value(given.kind, has_terms);
    char* const block =
        static_cast<char*>(allocate(given.kind, value_at + given.kind.size + key.size()));
    try {
      given.construct(block + value_at, given.value);
    } catch (...) {
      deallocate(given.kind, block);
      throw;
    }
    if (has_terms) ::new (block + sizeof(memory_entry)) entry_terms(*given.terms);
    return ::new (block) memory_entry(given.kind, key, block + value_at + given.kind.size);
  }

  friend void intrusive_ptr_add_ref(memory_entry* entry) noexcept { ++entry->references_; }
  friend void intrusive_ptr_release(memory_entry* entry) noexcept {
    if (--entry->references_ == 0) entry->destroy();
  }

  std::string_view key() const noexcept { return {key_, std::size_t{last_of_key_} + 1}; }

  /// Null unless it is of that type.
  void* value(const value_kind& wanted) const noexcept {
    return &kind_ == &wanted || kind_.type == wanted.type ? key_ - wanted.size : nullptr;
  }

  /// It has some if its value lies further on than it must.
  const entry_terms* terms() const noexcept {
    const bool has_terms =
        key_ - kind_.size != reinterpret_cast<const char*>(this) + place_of_value(kind_, false);
    return has_terms ? reinterpret_cast<const entry_terms*>(this + 1) : nullptr;
  }

  std::size_t weight = 0;
  time_point expires;

  // These three, and the list hook, belong to the order of eviction.
  std::atomic<std::uint64_t> last_use{0};
  std::atomic<std::uint8_t> credit{0};
  std::uint8_t queue = 0;

 private:
  memory_entry(const value_kind& kind, std::string_view key, char* room) noexcept
      : last_of_key_(static_cast<std::uint16_t>(key.size() - 1)), kind_(kind), key_(room) {
    static_assert(max_key_size - 1 <= std::numeric_limits<std::uint16_t>::max());
    key.copy(room, key.size());
  }

  static std::size_t place_of_value(const value_kind& kind, bool has_terms) noexcept {
    const auto aligned = [&](std::size_t size) {
      return (size + kind.alignment - 1) & ~(kind.alignment - 1);
    };
    return aligned(sizeof(memory_entry)) + (has_terms ? aligned(sizeof(entry_terms)) : 0);
  }

  static void* allocate(const value_kind& kind, std::size_t size) {
    return kind.is_over_aligned() ? ::operator new(size, std::align_val_t{kind.alignment})
                                  : ::operator new(size);
  }

  // Not with `?:`, of which Clang 19 would run both arms here.
  static void deallocate(const value_kind& kind, void* block) noexcept {
    if (kind.is_over_aligned()) return ::operator delete(block, std::align_val_t{kind.alignment});
    ::operator delete(block);
  }

  void destroy() noexcept {
    kind_.destroy(value(kind_));
    if (terms() != nullptr) std::destroy_at(terms());
    deallocate(kind_, this);
  }

  std::uint16_t last_of_key_;
  std::atomic<std::uint32_t> references_{0};
  const value_kind& kind_;
  char* key_;
};

using memory_entry_ptr = boost::intrusive_ptr<memory_entry>;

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

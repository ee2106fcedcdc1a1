// What a cache can keep its values in. A store is used by many threads at once, and reports a
// failure by throwing.
#pragma once

#include <holdfast/base/dated.hpp>
#include <holdfast/core/rebinding.hpp>
#include <holdfast/core/sleep.hpp>

#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace holdfast {

/// Holds values of any copyable type. `get<T>` of a value of another type is a miss.
template <class Store>
concept sync_store =
    requires(Store& store, std::string_view key, std::string value, time_span ttl) {
      { store.template get<std::string>(key) } -> std::same_as<std::optional<std::string>>;
      store.set(key, value, ttl);
      { store.erase(key) } -> std::same_as<bool>;
      { store.contains(key) } -> std::same_as<bool>;
      store.clear();
      { store.size() } -> std::convertible_to<std::size_t>;
    };

/// Holds bytes, which `codec<T>` makes and reads. A key stays valid until the coroutine has ended.
template <class Store>
concept async_store =
    requires(Store& store, std::string_view key, std::string bytes, time_span ttl) {
      { store.get(key) } -> coroutine_of<std::optional<std::string>>;
      { store.set(key, std::move(bytes), ttl) } -> coroutine_of<void>;
      { store.erase(key) } -> coroutine_of<bool>;
      { store.contains(key) } -> coroutine_of<bool>;
      { store.clear() } -> coroutine_of<void>;
      { store.size() } -> coroutine_of<std::size_t>;
    };

template <class Store>
concept any_store = sync_store<Store> || async_store<Store>;

/// A sync store that declares `static constexpr bool in_memory = true`: its `get` never waits,
/// so a pipeline may ask it before it has set up a call or started a deadline.
template <class Store>
concept in_memory_store = sync_store<Store> && Store::in_memory;

/// A store with `peek<T>(key)`, which gives what it has in memory and never waits.
template <class Store>
concept peekable_store = requires(Store& store, std::string_view key) {
  { store.template peek<std::string>(key) } -> std::same_as<std::optional<std::string>>;
};

/// A store with `last_known<T>(key)`, which gives what it would serve but cannot vouch for, and
/// never waits. A cache serves that as `source::stale` where a read has given nothing.
template <class Store>
concept store_with_last_known = requires(Store& store, std::string_view key) {
  { store.template last_known<std::string>(key) } -> std::same_as<std::optional<std::string>>;
};

/// What a read counts as. A cache may look several times for one call, so a store that keeps
/// statistics offers `get<T>(key, store_lookup)` too.
enum class store_lookup : unsigned char {
  counted,   ///< A hit or a miss, as `get<T>(key)` is.
  hit_only,  ///< A hit, or else nothing: another look follows.
  uncounted  ///< Neither, and no use of the value.
};

template <class T, sync_store Store>
std::optional<T> get_value(Store& store, std::string_view key, [[maybe_unused]] store_lookup how) {
  if constexpr (requires { store.template get<T>(key, how); }) {
    return store.template get<T>(key, how);
  } else {
    return store.template get<T>(key);
  }
}

/// A value that can be had without waiting.
template <class T, class Store>
  requires in_memory_store<Store> || peekable_store<Store>
std::optional<T> peek_value(Store& store, std::string_view key) {
  if constexpr (peekable_store<Store>) {
    return store.template peek<T>(key);
  } else {
    return get_value<T>(store, key, store_lookup::hit_only);
  }
}

/// Tells a store that has `on_unreadable(key, why)` that a value and its codec do not fit.
template <async_store Store>
void report_unreadable(Store& store, std::string_view key, const std::string& why) {
  if constexpr (requires { store.on_unreadable(key, why); }) store.on_unreadable(key, why);
}

/// `from_stored_bytes`, telling `store` of a failure.
template <encodable T, async_store Store>
std::optional<T> decode_for(Store& store, std::string_view key, std::string_view bytes) {
  std::string why;
  try {
    if (std::optional<T> value = from_stored_bytes<T>(bytes)) return value;
    why = "it is garbage, or of another type or version";
  } catch (...) {
    why = fail(std::current_exception()).message();
  }
  using payload = std::remove_cvref_t<decltype(payload_of(std::declval<T>()))>;
  const std::string_view name = codec<payload>::name;
  report_unreadable(store, key, "a value cannot be read as " + std::string(name) + ": " + why);
  return std::nullopt;
}

/// `to_stored_bytes`, telling `store` of what it throws.
template <encodable T, async_store Store>
std::string encode_for(Store& store, std::string_view key, const T& value) {
  try {
    return to_stored_bytes(value);
  } catch (...) {
    report_unreadable(store, key,
                      "a value cannot be encoded: " + fail(std::current_exception()).message());
    throw;
  }
}

/// Reads a `T` from either kind of store. An async store may do so itself, with `read<T>(key)`.
template <class T, any_store Store>
task<std::optional<T>> read_value(Store& store, std::string_view key) {
  if constexpr (sync_store<Store>) {
    co_return store.template get<T>(key);
  } else if constexpr (requires { store.template read<T>(key); }) {
    co_return co_await store.template read<T>(key);
  } else {
    const std::optional<std::string> bytes = co_await store.get(key);
    if (!bytes) co_return std::nullopt;
    co_return decode_for<T>(store, key, *bytes);
  }
}

/// Writes a `T` to either kind of store. `value` must outlive the task.
template <class T, any_store Store>
task<void> write_value(Store& store, std::string_view key, const T& value, time_span ttl) {
  if constexpr (sync_store<Store>) {
    store.set(key, value, ttl);
  } else {
    std::string bytes = encode_for(store, key, value);
    co_await store.set(key, std::move(bytes), ttl);
  }
  co_return;
}

/// Removes a value from either kind of store, and says whether there was one.
template <any_store Store>
task<bool> erase_value(Store& store, std::string_view key) {
  if constexpr (sync_store<Store>) {
    co_return store.erase(key);
  } else {
    co_return co_await store.erase(key);
  }
}

}  // namespace holdfast

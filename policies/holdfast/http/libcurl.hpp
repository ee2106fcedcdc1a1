// Starts libcurl, and keeps its handles safe at a fork and at the exit of the process.
#pragma once

#include <holdfast/per_process.hpp>

#include <curl/curl.h>

#include <cstdint>
#include <dlfcn.h>
#include <memory>

namespace holdfast::http::detail {

/// OpenSSL frees its state at exit, under the threads that still use it, unless its first user
/// forbids that. So this runs before `main`. It is looked up, as libcurl may have another TLS
/// library.
struct openssl_kept_at_exit {
  openssl_kept_at_exit() noexcept {
    constexpr std::uint64_t no_atexit = 0x80000;  // OPENSSL_INIT_NO_ATEXIT
    if (void* const init = dlsym(RTLD_DEFAULT, "OPENSSL_init_crypto"))
      reinterpret_cast<int (*)(std::uint64_t, const void*)>(init)(no_atexit, nullptr);
  }
};

[[gnu::init_priority(101)]] inline const openssl_kept_at_exit openssl_kept;

inline void start_libcurl() noexcept {
  [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
}

/// A base of whatever holds connections. The child of a fork must neither use nor destroy what it
/// has inherited, since even closing a connection writes to it.
using process_bound = process_mark;

struct delete_unless_inherited {
  template <std::derived_from<process_bound> T>
  void operator()(const T* object) const noexcept {
    if (!object->is_inherited()) delete object;
  }
};

template <class T>
using process_ptr = std::unique_ptr<T, delete_unless_inherited>;

}  // namespace holdfast::http::detail

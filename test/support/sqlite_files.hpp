// SQLite's access to files, for as long as a test wants it watched or replaced.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <sqlite3.h>

/// For the connections that are opened meanwhile.
class default_vfs {
 public:
  explicit default_vfs(sqlite3_vfs* chosen) { sqlite3_vfs_register(chosen, 1); }
  default_vfs(const default_vfs&) = delete;
  default_vfs& operator=(const default_vfs&) = delete;
  ~default_vfs() { sqlite3_vfs_register(usual_, 1); }

 private:
  sqlite3_vfs* usual_ = sqlite3_vfs_find(nullptr);
};

/// Sees what is done to database files, but not to their logs. It outlives its connections.
class watched_files {
 public:
  watched_files() {
    current = this;
    vfs_.zName = "watched";
    vfs_.xOpen = &open;
    in_use_.emplace(&vfs_);
  }

  ~watched_files() { sqlite3_vfs_unregister(&vfs_); }

  std::atomic<std::size_t> bytes_read{0};
  std::function<void()> on_checkpoint = [] {};

 private:
  static int open(sqlite3_vfs*, const char* name, sqlite3_file* file, int flags, int* given) {
    const int status = current->real_vfs_->xOpen(current->real_vfs_, name, file, flags, given);
    if (status != SQLITE_OK || (flags & SQLITE_OPEN_MAIN_DB) == 0) return status;
    current->real_ = file->pMethods;
    current->methods_ = *file->pMethods;
    current->methods_.xRead = &read;
    current->methods_.xShmLock = &lock;
    file->pMethods = &current->methods_;
    return status;
  }

  static int read(sqlite3_file* file, void* into, int size, sqlite3_int64 at) {
    current->bytes_read += static_cast<std::size_t>(size);
    return current->real_->xRead(file, into, size, at);
  }

  // The file format gives the second lock to checkpoints. Recovery takes it with the next.
  static int lock(sqlite3_file* file, int first, int count, int flags) {
    if (first == 1 && count == 1 && flags == (SQLITE_SHM_LOCK | SQLITE_SHM_EXCLUSIVE)) {
      current->on_checkpoint();
    }
    return current->real_->xShmLock(file, first, count, flags);
  }

  static inline watched_files* current = nullptr;
  sqlite3_vfs* real_vfs_ = sqlite3_vfs_find(nullptr);
  sqlite3_vfs vfs_ = *real_vfs_;
  const sqlite3_io_methods* real_ = nullptr;
  sqlite3_io_methods methods_{};
  std::optional<default_vfs> in_use_;
};

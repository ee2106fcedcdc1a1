// The files of uploads and downloads. Their slow work is done on workers, away from event loops.
#pragma once

#include <holdfast/http/errors.hpp>
#include <holdfast/pipeline.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

namespace holdfast::http::detail {

/// Gives the operation a worker if it is a plain function, and its exceptions as failures.
inline const pipeline<>& no_policies() {
  static const pipeline<>* const only = new pipeline<>;  // A transfer may outlast `main`.
  return *only;
}

template <std::invocable Work>
auto on_worker(const Work& work) {
  return no_policies().as_task(work);
}

/// Its members throw `errc::file_failed`, which names the file as its user knows it.
class open_file {
 public:
  /// It may fail to open, and `errno` then says why.
  open_file(const std::string& path, int flags, std::string shown)
      : shown_(std::move(shown)),
        number_(::open(path.c_str(), flags | O_CLOEXEC | O_NONBLOCK, 0666)) {}

  open_file(open_file&& other) noexcept
      : shown_(std::move(other.shown_)), number_(std::exchange(other.number_, -1)) {}

  ~open_file() {
    if (is_open()) ::close(number_);
  }

  bool is_open() const noexcept { return number_ >= 0; }

  [[noreturn]] void refuse(const std::string& why) const {
    failed(errc::file_failed, {}, joined(shown_, ": ", why)).raise();
  }

  void require(bool has_worked) const {
    if (!has_worked) refuse(std::generic_category().message(errno));
  }

  /// Only a regular file has one.
  std::uint64_t size() const {
    struct stat facts{};
    require(is_open() && fstat(number_, &facts) == 0);
    if (!S_ISREG(facts.st_mode)) refuse("it is not a regular file");
    if (char first = 0; facts.st_size == 0 && pread(number_, &first, 1, 0) > 0)
      refuse("it does not tell its size");
    return static_cast<std::uint64_t>(facts.st_size);
  }

  /// At least one byte.
  std::string read(std::size_t most) const {
    std::string bytes(most, '\0');
    const ssize_t count = ::read(number_, bytes.data(), most);
    require(count >= 0);
    if (count == 0) refuse("it became shorter while it was being sent");
    bytes.resize(static_cast<std::size_t>(count));
    return bytes;
  }

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t count = ::write(number_, bytes.data(), bytes.size());
      require(count >= 0 || errno == EINTR);
      bytes.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
    }
  }

  void clear() const { require(ftruncate(number_, 0) == 0 && lseek(number_, 0, SEEK_SET) == 0); }
  void flush_to_disk() const { require(fsync(number_) == 0); }

  /// False if another holds the lock, or `path` no longer leads to this file. The system frees the
  /// lock of a process that is killed.
  bool try_lock_as(const std::string& path) const noexcept {
    if (flock(number_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return false;
    struct stat own{};
    struct stat named{};
    return fstat(number_, &own) == 0 && lstat(path.c_str(), &named) == 0 &&
           own.st_ino == named.st_ino && own.st_dev == named.st_dev;
  }

 private:
  std::string shown_;
  int number_;
};

}  // namespace holdfast::http::detail

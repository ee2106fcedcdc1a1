// The file that a download is written to, which takes the place of its target only once it is
// whole.
#pragma once

#include <holdfast/http/file.hpp>

#include <filesystem>

namespace holdfast::http::detail {

/// It is `.NAME.N.part` beside the target, and is locked while it is in use. So downloads to one
/// path keep apart, and the next removes what a killed one has left.
class partial_file {
 public:
  explicit partial_file(const std::string& path) : file_(create(path)) {
    std::error_code absent;
    const std::filesystem::file_status old = std::filesystem::status(target_, absent);
    if (!absent) std::filesystem::permissions(own_, old.permissions(), absent);
  }

  partial_file(const partial_file&) = delete;

  ~partial_file() {
    if (!own_.empty()) ::unlink(own_.c_str());
  }

  void write(std::string_view bytes) const { file_.write(bytes); }
  void clear() const { file_.clear(); }

  /// Without the flush, a power cut could leave the new name on a file with no contents.
  void replace_target() {
    file_.flush_to_disk();
    file_.require(::rename(own_.c_str(), target_.c_str()) == 0);
    own_.clear();
  }

 private:
  open_file create(const std::string& path) {
    namespace fs = std::filesystem;
    const auto refuse = [&](std::string_view why) {
      failed(errc::file_failed, {}, joined(path, ": ", why)).raise();
    };
    std::error_code error;
    const fs::path whole = fs::weakly_canonical(fs::absolute(path, error), error);
    if (error) refuse(error.message());
    if (!whole.has_filename() || (fs::exists(whole, error) && !fs::is_regular_file(whole, error)))
      refuse("it is not a regular file");
    target_ = whole;
    const std::string stem = whole.parent_path() / ("." + whole.filename().string().substr(0, 200));
    for (int number = 0; number < 1000; ++number) {
      own_ = joined(stem, ".", std::to_string(number), ".part");
      if (const open_file left(own_, O_RDONLY | O_NOFOLLOW, path);
          left.is_open() && left.try_lock_as(own_))
        ::unlink(own_.c_str());
      open_file made(own_, O_WRONLY | O_CREAT | O_EXCL, path);
      made.require(made.is_open() || errno == EEXIST);
      if (made.is_open() && made.try_lock_as(own_)) return made;
    }
    failed(errc::file_failed, {}, path + ": 1,000 other downloads are writing to it").raise();
  }

  std::string target_;
  std::string own_;
  open_file file_;
};

}  // namespace holdfast::http::detail

// A client's cookies. libcurl keeps them, and chooses those that a request gets.
#pragma once

#include <holdfast/http/libcurl.hpp>

#include <mutex>
#include <set>
#include <string>

namespace holdfast::http::detail {

/// Thread-safe. It must outlive the handles that it serves.
class cookie_jar : boost::noncopyable, public process_mark {
 public:
  cookie_jar() {
    if (!share_) throw std::bad_alloc();
    const curl_lock_function lock = [](CURL*, curl_lock_data, curl_lock_access, void* mutex) {
      static_cast<std::recursive_mutex*>(mutex)->lock();
    };
    const curl_unlock_function unlock = [](CURL*, curl_lock_data, void* mutex) {
      static_cast<std::recursive_mutex*>(mutex)->unlock();
    };
    curl_share_setopt(share_.get(), CURLSHOPT_USERDATA, &mutex_);
    curl_share_setopt(share_.get(), CURLSHOPT_LOCKFUNC, lock);
    curl_share_setopt(share_.get(), CURLSHOPT_UNLOCKFUNC, unlock);
    curl_share_setopt(share_.get(), CURLSHOPT_SHARE, CURL_LOCK_DATA_COOKIE);
    serve(reader_);
  }

  void serve(const easy_handle& easy) const noexcept {
    easy.set(CURLOPT_SHARE, share_.get());
    easy.set(CURLOPT_COOKIEFILE, "");
  }

  /// Those that are in force, without their dates, which a server may move with each answer.
  std::string contents() const {
    const std::lock_guard lock(mutex_);
    const curl_ptr<curl_slist, curl_slist_free_all> all(
        reader_.info<curl_slist*>(CURLINFO_COOKIELIST));
    std::set<std::string> sorted;
    for (const curl_slist* each = all.get(); each != nullptr; each = each->next) {
      std::string line = each->data;  // Its fifth field is the date, or 0.
      std::size_t date_at = 0;
      for (int field = 0; field < 4; ++field) date_at = line.find('\t', date_at) + 1;
      const std::time_t expires = std::strtoll(&line[date_at], nullptr, 10);
      if (expires == 0 || expires >= std::time(nullptr))
        sorted.insert(line.erase(date_at, line.find('\t', date_at) - date_at));
    }
    std::string lines;
    for (const std::string& line : sorted) lines += "\n cookie " + line;
    return lines;
  }

 private:
  mutable std::recursive_mutex mutex_;
  curl_ptr<CURLSH, curl_share_cleanup> share_{curl_share_init()};
  easy_handle reader_;
};

}  // namespace holdfast::http::detail

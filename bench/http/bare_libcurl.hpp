// The baseline: libcurl's multi interface by hand, with no policy. It reuses its
// connections, and keeps each answer's status, header lines and body.
#pragma once

#include <curl/curl.h>

#include <deque>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

class bare_libcurl {
 public:
  bare_libcurl(std::string url, std::string ca_file, int in_flight, bool reuses_handles)
      : url_(std::move(url)),
        ca_file_(std::move(ca_file)),
        reuses_handles_(reuses_handles),
        slots_(static_cast<std::size_t>(in_flight)) {
    curl_multi_setopt(multi_, CURLMOPT_MAXCONNECTS, 1024L);
    for (slot& each : slots_) renew(each);
  }

  bare_libcurl(const bare_libcurl&) = delete;
  bare_libcurl& operator=(const bare_libcurl&) = delete;

  ~bare_libcurl() {
    for (const slot& each : slots_) curl_easy_cleanup(each.easy);
    curl_multi_cleanup(multi_);
  }

  void get(int count) {
    int started = 0;
    for (slot& each : slots_) {
      if (started++ < count) start(each);
    }
    for (int ended = 0; ended < count;) {
      int left = 0;
      curl_multi_perform(multi_, &left);
      const int before = ended;
      while (const CURLMsg* const news = curl_multi_info_read(multi_, &left)) {
        slot& free = finish(*news);
        ++ended;
        if (started++ < count) start(free);
      }
      if (ended == before) curl_multi_poll(multi_, nullptr, 0, 1000, nullptr);
    }
  }

 private:
  struct slot {
    CURL* easy = nullptr;
    std::vector<std::string> lines;
    std::string body;
  };

  static std::size_t on_line(char* bytes, std::size_t, std::size_t size, void* to) {
    static_cast<slot*>(to)->lines.emplace_back(bytes, size);
    return size;
  }

  static std::size_t on_body(char* bytes, std::size_t, std::size_t size, void* to) {
    static_cast<slot*>(to)->body.append(bytes, size);
    return size;
  }

  void renew(slot& each) {
    curl_easy_cleanup(std::exchange(each.easy, curl_easy_init()));
    curl_easy_setopt(each.easy, CURLOPT_PRIVATE, &each);
    curl_easy_setopt(each.easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(each.easy, CURLOPT_PROXY, "");
    curl_easy_setopt(each.easy, CURLOPT_ACCEPT_ENCODING, "");
    curl_easy_setopt(each.easy, CURLOPT_USERAGENT, "baseline");
    curl_easy_setopt(each.easy, CURLOPT_CAINFO, ca_file_.c_str());
    curl_easy_setopt(each.easy, CURLOPT_PIPEWAIT, long{url_.starts_with("https")});
    curl_easy_setopt(each.easy, CURLOPT_HEADERFUNCTION, &on_line);
    curl_easy_setopt(each.easy, CURLOPT_HEADERDATA, &each);
    curl_easy_setopt(each.easy, CURLOPT_WRITEFUNCTION, &on_body);
    curl_easy_setopt(each.easy, CURLOPT_WRITEDATA, &each);
  }

  void start(slot& free) {
    if (!reuses_handles_) renew(free);
    free.lines.clear();
    free.body.clear();
    curl_easy_setopt(free.easy, CURLOPT_URL, url_.c_str());
    curl_multi_add_handle(multi_, free.easy);
  }

  slot& finish(const CURLMsg& news) {
    void* ended = nullptr;
    long status = 0;
    curl_easy_getinfo(news.easy_handle, CURLINFO_PRIVATE, &ended);
    curl_easy_getinfo(news.easy_handle, CURLINFO_RESPONSE_CODE, &status);
    if (news.data.result != CURLE_OK || status != 200) throw std::runtime_error("libcurl failed");
    curl_multi_remove_handle(multi_, news.easy_handle);
    return *static_cast<slot*>(ended);
  }

  const std::string url_;
  const std::string ca_file_;
  const bool reuses_handles_;
  CURLM* const multi_ = curl_multi_init();
  std::deque<slot> slots_;
};

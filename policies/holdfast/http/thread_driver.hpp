// Drives one transfer on the thread of a blocking call, which spares it two trips between threads.
#pragma once

#include <holdfast/http/transfer.hpp>

namespace holdfast::http::detail {

/// It keeps its connections for the next call that borrows it.
class thread_driver {
 public:
  /// Returns when the transfer has ended, or `ctx` is stopped.
  void run(transfer& work, context& ctx) const {
    CURLM* const multi = multi_.get();
    const auto wake = [multi] { curl_multi_wakeup(multi); };
    std::optional<std::stop_callback<decltype(wake)>> on_stop;
    CURLMcode code = curl_multi_add_handle(multi, work.easy());
    for (int running = 1; code == CURLM_OK && !ctx.stop_requested();) {
      code = curl_multi_perform(multi, &running);
      if (code != CURLM_OK || running == 0) break;
      if (!on_stop) on_stop.emplace(ctx.stop_token(), wake);
      code = curl_multi_poll(multi, nullptr, 0, longest_poll_ms, nullptr);
    }
    int left = 0;
    if (const CURLMsg* const news = curl_multi_info_read(multi, &left)) {
      work.end(news->data.result);
    } else if (code != CURLM_OK) {
      work.end(CURLE_FAILED_INIT);
    }
    curl_multi_remove_handle(multi, work.easy());
  }

 private:
  static constexpr int longest_poll_ms = 1000;

  multi_handle multi_ = make_multi(32);
};

}  // namespace holdfast::http::detail

// A URL in parts, which spares libcurl parsing again an origin that it has just used.
#pragma once

#include <holdfast/http/url.hpp>

namespace holdfast::http::detail {

class url_parts {
 public:
  /// Valid until the next call. Null where libcurl must parse the text: given a path by itself, it
  /// would change the case of its percent codes, which a signature may cover.
  CURLU* of(const url& where) {
    const std::string_view target = where.target();
    if (target.find('%') != std::string_view::npos) return nullptr;
    const std::string_view origin(where.text().data(), where.text().size() - target.size());
    if (origin != origin_) {
      origin_ = origin;
      parts_.reset(curl_url());
      if (!set(CURLUPART_URL, origin_.c_str())) parts_.reset();
    }
    const std::size_t mark = target.find('?');
    const std::string path(target.substr(0, mark));
    const char* const query = mark != std::string_view::npos ? &target[mark] + 1 : nullptr;
    return set(CURLUPART_PATH, path.c_str()) && set(CURLUPART_QUERY, query) ? parts_.get()
                                                                            : nullptr;
  }

 private:
  bool set(CURLUPart part, const char* text) const noexcept {
    return curl_url_set(parts_.get(), part, text, 0) == CURLUE_OK;
  }

  std::string origin_;
  std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parts_{nullptr, curl_url_cleanup};
};

}  // namespace holdfast::http::detail

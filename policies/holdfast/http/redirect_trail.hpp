// The redirects of one attempt, and whether to follow the next.
#pragma once

#include <holdfast/http/hop.hpp>

namespace holdfast::http::detail {

class redirect_trail {
 public:
  explicit redirect_trail(const client_options& given) noexcept : most_(given.max_redirects) {}

  bool empty() const noexcept { return count_ == 0; }

  /// Where to go next. Nothing if `answer` is the attempt's last.
  result<std::optional<url>> target_of(const response& answer, const hop& sent) {
    if (!sent.is_redirect(answer)) return std::nullopt;
    if (count_ == most_)
      return failed(errc::too_many_redirects, sent.shown(),
                    "max_redirects is " + std::to_string(most_));
    result<url> target = sent.where.follow(answer.headers["Location"]);
    if (!target) {
      return fail(described_error{errc::invalid_url,
                                  sent.shown() + ": redirected to an " + target.error().message()});
    }
    if (!sent.can_follow(answer.status, *target)) return std::nullopt;
    if (sent.is_sent_once && !sent.is_completed_by(answer.status, *target)) {
      sent_once_to_.push_back(sent.where.without_user());
      if (std::ranges::count(sent_once_to_, target->without_user()) != 0)
        return failed(errc::too_many_redirects, sent.shown(), "it would go to one URL twice");
    }
    ++count_;
    return std::move(*target);
  }

 private:
  const int most_;
  int count_ = 0;
  std::vector<std::string> sent_once_to_;
};

}  // namespace holdfast::http::detail

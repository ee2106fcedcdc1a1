#pragma once

#include <holdfast/failure.hpp>

namespace holdfast {

std::error_code failure::code() const noexcept {
  return details_ && details_->code ? details_->code : code_;
}

std::chrono::nanoseconds failure::limit() const noexcept {
  return details_ ? details_->limit : time_span{};
}

failure failure::with_cause(const failure& behind) const {
  auto described = details_ ? std::make_shared<details>(*details_) : std::make_shared<details>();
  described->cause = std::make_shared<failure>(behind);
  failure changed = *this;
  changed.details_ = std::move(described);
  return changed;
}

std::string failure::message() const {
  std::string line = details_ ? details_->text : std::string();
  if (line.empty()) line = code().message();
  if (limit().count() != 0) line.append(" after ").append(detail::to_text(limit()));
  if (retry_after_.count() != 0 && retry_after_ != forever) {
    const time_span rounded = std::chrono::ceil<std::chrono::milliseconds>(retry_after());
    line.append("; retry in ").append(detail::to_text(rounded));
  }
  if (cause() != nullptr) line.append("; last failure: ").append(cause()->message());
  std::replace_if(line.begin(), line.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return line;
}

}  // namespace holdfast

// Durations as people write them: "200ms", "0.5 s", "1m30s", "2 Minutes", "forever".
#pragma once

#include <holdfast/codec.hpp>
#include <holdfast/time_span.hpp>

#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>

#include <array>
#include <cmath>
#include <stdexcept>

namespace holdfast::detail {

class duration_reader {
 public:
  /// Throws `std::invalid_argument`, with words that follow the option's name.
  static time_span read(std::string_view given) {
    std::string text = boost::algorithm::to_lower_copy(std::string(given), std::locale::classic());
    for (const char* micro : {"\u00b5", "\u03bc"}) boost::replace_all(text, micro, "u");
    for (const char* space : {"\u00a0", "\u202f", "\t"}) boost::replace_all(text, space, " ");
    return duration_reader(text).sum();
  }

 private:
  static constexpr std::string_view digits = "0123456789";
  static constexpr std::string_view letters = "abcdefghijklmnopqrstuvwxyz";

  explicit duration_reader(std::string_view text) noexcept : rest_(text) {
    take(" ");
    rest_ = rest_.substr(0, rest_.find_last_not_of(' ') + 1);
  }

  [[noreturn]] static void refuse(const std::string& why) { throw std::invalid_argument(why); }

  std::string_view take(std::string_view any_of) noexcept {
    const std::string_view taken = rest_.substr(0, rest_.find_first_not_of(any_of));
    rest_.remove_prefix(taken.size());
    return taken;
  }

  time_span sum() {
    if (rest_ == "forever" || rest_ == "never") return forever;
    if (rest_ == "0") return {};
    if (rest_.starts_with('-')) refuse("must not be negative");
    std::int64_t total = 0;
    std::int64_t last_unit = forever.count();
    do {
      const std::string_view whole = take(digits);
      const bool has_point = rest_.starts_with('.');
      rest_.remove_prefix(has_point ? 1 : 0);
      const std::string_view fraction = has_point ? take(digits) : "";
      if (rest_.starts_with(',')) refuse(R"(has a comma in a number: write "1.5s" or "1500ms")");
      take(" ");
      const std::string_view name = take(letters);
      if ((whole.empty() && fraction.empty()) || (name.empty() && !rest_.empty())) {
        refuse(R"(is no duration: write "200ms", "1.5s" or "1m30s")");
      }
      const std::int64_t unit = unit_named(name);
      if (unit >= std::exchange(last_unit, unit))
        refuse("must have its units in order, the largest first");
      total = plus(total, whole, fraction, unit);
      take(" ,");
      if (rest_.starts_with("and ")) rest_.remove_prefix(4);
    } while (!rest_.empty());
    return std::chrono::nanoseconds(total);
  }

  static std::int64_t plus(std::int64_t total, std::string_view whole, std::string_view fraction,
                           std::int64_t unit) {
    const auto count = codec<std::int64_t>::decode('0' + std::string(whole));
    const double share =
        codec<double>::decode("0." + std::string(fraction.substr(0, 20)) + '0').value();
    const std::int64_t part = std::llround(share * static_cast<double>(unit));
    const std::int64_t room = forever.count() - total - part;
    if (!count || room < 0 || *count > room / unit)
      refuse(R"(is beyond 292 years: write "forever")");
    return total + *count * unit + part;
  }

  static std::int64_t unit_named(std::string_view name) {
    using namespace std::chrono;
    static constexpr std::array<std::pair<std::string_view, nanoseconds>, 8> units{{
        {" ns nsec nsecs nanos nanosecond nanoseconds ", nanoseconds(1)},
        {" us usec usecs micros microsecond microseconds ", microseconds(1)},
        {" ms msec msecs millis millisecond milliseconds ", milliseconds(1)},
        {" s sec secs second seconds ", seconds(1)},
        {" m min mins minute minutes ", minutes(1)},
        {" h hr hrs hour hours ", hours(1)},
        {" d day days ", days(1)},
        {" w week weeks ", weeks(1)},
    }};
    if (name.empty()) refuse(R"(has no unit: write one, as in "200ms" or "12s")");
    for (const auto& [spellings, unit] : units) {
      if (spellings.find(' ' + std::string(name) + ' ') != std::string_view::npos)
        return unit.count();
    }
    refuse("has the unknown unit '" + std::string(name) + "': write ns, us, ms, s, min, h, d or w");
  }

  std::string_view rest_;
};

}  // namespace holdfast::detail

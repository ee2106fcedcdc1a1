// Any text is a duration that reads back as it is written, or is refused; and any is loaded as
// settings, or refused with its place.
#include <holdfast/settings/document.hpp>
#include <holdfast/settings/duration.hpp>

#include "target.hpp"

using namespace holdfast;

namespace {

std::optional<time_span> duration_in(std::string_view text) {
  try {
    return detail::duration_reader::read(text);
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace

void check(std::string_view input) {
  if (const std::optional<time_span> span = duration_in(input)) {
    require(span->count() >= 0, "a duration is negative");
    require(duration_in(detail::to_text(*span)) == span, "a duration does not read back");
    const bool has_unit = input.find_first_not_of("0123456789., ") != std::string_view::npos;
    require(has_unit || span->count() == 0, "a duration has no unit");
  }
  try {
    const detail::settings_document document("name", input);
  } catch (const std::invalid_argument& refusal) {
    require(std::string_view(refusal.what()).starts_with("holdfast: name"), refusal.what());
  }
}

// Any Link field is read safely, and no text in a link or in quotes changes which link is the next.
#include <holdfast/http/links.hpp>

#include "target.hpp"

void check(std::string_view input) {
  using holdfast::http::detail::next_link_in;
  const holdfast::http::headers any{{"Link", std::string(input)}};
  if (const auto found = next_link_in(any))
    require(input.find('<' + std::string(*found) + '>') != input.npos, "a link was made up");

  std::string target(input);
  std::erase(target, '>');
  std::string title;
  for (const char each : input) title.append(each == '"' || each == '\\' ? 1 : 0, '\\') += each;
  const std::string parameter = "; title=\"" + title + '"';
  const holdfast::http::headers sound{{"Link", '<' + target + "x>; rel=prev" + parameter + ", <" +
                                                   target + '>' + parameter + "; rel=next"}};
  require(next_link_in(sound) == target, "text has broken out of its place");
}

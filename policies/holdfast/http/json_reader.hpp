// Converts JSON as an API's client must: Boost.JSON's own conversion does not say where it has
// failed, and older versions refuse a member that the type lacks.
#pragma once

#include <holdfast/http/errors.hpp>
#include <holdfast/json_codec.hpp>
#include <holdfast/result.hpp>

#include <boost/describe/members.hpp>

namespace holdfast::http::detail {

namespace bj = boost::json;

inline bj::value parsed_body(std::string_view body) {
  return parse_json(without_byte_order_mark(body));
}

/// `place` is where a conversion has failed.
inline failure json_failure(const std::exception& error, std::string_view body,
                            const std::string& place) {
  if (const auto* const syntax = dynamic_cast<const not_json*>(&error)) {
    const std::string_view read = without_byte_order_mark(body).substr(0, syntax->offset);
    return failed(errc::unexpected_body, {},
                  joined("it is not JSON: ", error.what(), " at line ",
                         std::to_string(std::ranges::count(read, '\n') + 1), ", column ",
                         std::to_string(read.size() - (read.rfind('\n') + 1) + 1)));
  }
  const auto* const coded = dynamic_cast<const boost::system::system_error*>(&error);
  return failed(
      errc::unexpected_body, {},
      joined("at ", place, ": ", coded != nullptr ? coded->code().message() : error.what()));
}

inline void require_kind(const bj::value& given, bool is_right, std::string_view wanted) {
  if (is_right) return;
  const bj::string_view found = given.is_number() ? "number" : bj::to_string(given.kind());
  throw std::invalid_argument(joined("expected ", wanted, ", but found ", found));
}

template <class T>
concept converts_itself = requires(const bj::value& given) {
  tag_invoke(bj::value_to_tag<T>(), given);
} || requires(const bj::value& given) { tag_invoke(bj::try_value_to_tag<T>(), given); };

template <class T>
concept is_optional = boost::mp11::mp_similar<T, std::optional<int>>::value;

template <class T>
T json_as(const bj::value& given, std::string& place);

/// If it throws, `place` is left at the fault.
template <class T>
T json_part_as(const bj::value* given, std::string& place, std::string step) {
  const std::size_t outer = place.size();
  std::erase_if(step, [](unsigned char c) { return c < ' '; });
  place += step.substr(0, 64);
  if (given == nullptr && !is_optional<T>) throw std::invalid_argument("it is missing");
  const bj::value null;
  T part = json_as<T>(given != nullptr ? *given : null, place);
  place.resize(outer);
  return part;
}

template <class T>
T json_as(const bj::value& given, [[maybe_unused]] std::string& place) {
  constexpr bool is_ours = !converts_itself<T> && !std::same_as<T, bj::object> &&
                           !std::same_as<T, bj::array> && !bj::is_string_like<T>::value;
  if constexpr (is_optional<T>) {
    return given.is_null() ? T() : T(json_as<typename T::value_type>(given, place));
  } else if constexpr (is_ours && bj::is_described_class<T>::value) {
    require_kind(given, given.is_object(), "an object");
    using namespace boost::describe;
    T made{};
    boost::mp11::mp_for_each<describe_members<T, mod_public | mod_inherited>>([&](auto member) {
      auto& field = made.*member.pointer;
      field = json_part_as<std::remove_reference_t<decltype(field)>>(
          given.get_object().if_contains(member.name), place, joined(".", member.name));
    });
    return made;
  } else if constexpr (is_ours && bj::is_map_like<T>::value) {
    require_kind(given, given.is_object(), "an object");
    T made;
    for (const auto& each : given.get_object()) {
      made.emplace(
          typename T::key_type(each.key()),
          json_part_as<typename T::mapped_type>(&each.value(), place, joined(".", each.key())));
    }
    return made;
  } else if constexpr (is_ours && requires(T list) { list.insert(list.end(), *list.begin()); }) {
    require_kind(given, given.is_array(), "an array");
    T made;
    std::size_t index = 0;
    for (const bj::value& each : given.get_array()) {
      made.insert(made.end(), json_part_as<typename T::value_type>(
                                  &each, place, joined("[", std::to_string(index++), "]")));
    }
    return made;
  } else {
    if constexpr (std::same_as<T, bool>) {
      require_kind(given, given.is_bool(), "true or false");
    } else if constexpr (std::is_arithmetic_v<T>) {
      require_kind(given, given.is_number(), "a number");
      boost::system::error_code misfit;
      given.to_number<T>(misfit);
      if (misfit)
        throw std::invalid_argument("the number has a fraction, or is too large for its type");
    } else if constexpr (std::same_as<T, std::string>) {
      require_kind(given, given.is_string(), "a string");
    }
    T made = bj::value_to<T>(given);
    if constexpr (std::floating_point<T>) {
      if (!std::isfinite(made)) throw std::invalid_argument("the number is too large");
    }
    return made;
  }
}

}  // namespace holdfast::http::detail

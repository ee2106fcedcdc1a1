// The pieces of the Prometheus text format.
#pragma once

#include <holdfast/codec.hpp>

#include <boost/locale/encoding_utf.hpp>

namespace holdfast::detail::prometheus {

/// For a metric or a label: what may not stand in a name becomes '_'.
inline std::string name_from(std::string_view text) {
  std::string name(text);
  for (char& each : name) {
    const bool is_letter = (each >= 'a' && each <= 'z') || (each >= 'A' && each <= 'Z');
    if (!is_letter && (each < '0' || each > '9' || &each == name.data())) each = '_';
  }
  return name;
}

/// The format is UTF-8, so other bytes are left out.
inline std::string escaped(std::string_view value, bool is_quoted) {
  std::string text;
  for (const char each : boost::locale::conv::utf_to_utf<char>(std::string(value))) {
    if (each == '\\' || (each == '"' && is_quoted) || each == '\n') text += '\\';
    text += each == '\n' ? 'n' : each;
  }
  return text;
}

inline std::string label(std::string_view name, std::string_view value) {
  return name_from(name) + "=\"" + escaped(value, true) + '"';
}

inline std::string heading(const std::string& name, const char* type, std::string_view help) {
  return "# HELP " + name + ' ' + escaped(help, false) + "\n# TYPE " + name + ' ' + type + '\n';
}

template <encodable Number>
std::string sample(const std::string& name, const std::string& labels, Number value) {
  return name + (labels.empty() ? "" : '{' + labels + '}') + ' ' + codec<Number>::encode(value) +
         '\n';
}

}  // namespace holdfast::detail::prometheus

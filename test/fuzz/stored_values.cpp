// Any bytes in a store are a miss or a value, and that value can be stored and read again.
#include <holdfast/json_codec.hpp>
#include <holdfast/shared_store.hpp>

#include <boost/describe.hpp>

#include <map>

#include "target.hpp"

using namespace holdfast;

struct item {
  std::string name;
  double price = 0;
  std::optional<std::uint8_t> stock;
  std::map<std::string, std::vector<std::int64_t>> sales;
};
BOOST_DESCRIBE_STRUCT(item, (), (name, price, stock, sales))

namespace {

template <encodable T>
void check_stored(std::string_view stored) {
  const std::optional<T> value = from_stored_bytes<T>(stored);
  if (!value) return;
  const std::string again = to_stored_bytes(*value);
  const std::optional<T> copy = from_stored_bytes<T>(again);
  require(copy && to_stored_bytes(*copy) == again, "a value changes when it is stored again");
}

/// As it is, and under the right header.
template <encodable... T>
void check_as(std::string_view input) {
  (check_stored<T>(input), ...);
  (check_stored<T>(detail::stored_header<T>() + std::string(input)), ...);
}

}  // namespace

void check(std::string_view input) {
  check_as<std::string, bool, std::monostate, std::int8_t, std::uint64_t, float, double,
           std::shared_ptr<const std::string>, stored_entry<std::int32_t>, tag_token, item,
           std::vector<float>, std::vector<double>, boost::json::value>(input);
  for (const std::string header : {"hf1:dated\n", "hf2:tagged\n", "hf2:tag\n"}) {
    check_stored<stored_entry<std::int32_t>>(header + std::string(input));
    check_stored<tag_token>(header + std::string(input));
  }
}

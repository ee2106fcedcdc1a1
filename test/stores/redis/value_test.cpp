#include <holdfast/testing/store_contract.hpp>

#include <boost/describe.hpp>

#include <map>
#include <random>
#include <set>

#include "redis_rig.hpp"

namespace shop {

BOOST_DEFINE_ENUM_CLASS(size, small, large)

struct item {
  std::string name;
  double price = 0;
  std::optional<size> fit;
  std::vector<item> parts;

  bool operator==(const item&) const = default;
};
BOOST_DESCRIBE_STRUCT(item, (), (name, price, fit, parts))

struct gift : item {};
BOOST_DESCRIBE_STRUCT(gift, (), (name, price, fit, parts))

}  // namespace shop

template <>
inline constexpr std::string_view holdfast::json_name<shop::gift> = "present";

namespace {

/// Whether `value` is stored as `bytes`, and those read back as it.
template <class T>
bool is_stored_as(const T& value, const std::string& bytes) {
  BOOST_TEST(to_stored_bytes(value) == bytes);
  return from_stored_bytes<T>(bytes).value() == value;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(redis_values)

// Users have these bytes in Redis. Add samples; never change one.
BOOST_AUTO_TEST_CASE(version_1_stays_readable) {
  using namespace std::string_literals;
  BOOST_TEST(is_stored_as("a\0\n\xff"s, "hf1:string\na\0\n\xff"s));
  BOOST_TEST(is_stored_as(-42, "hf1:int32\n-42"));
  BOOST_TEST(is_stored_as(~std::uint64_t{0}, "hf1:uint64\n18446744073709551615"));
  BOOST_TEST(is_stored_as(0.1, "hf1:float64\n0.1"));
  BOOST_TEST(is_stored_as(false, "hf1:bool\nfalse"));
  BOOST_TEST(is_stored_as(std::monostate{}, "hf1:void\n"));
  BOOST_TEST(is_stored_as(std::optional<int>(), "hf1:json:int32?\nnull"));
  BOOST_TEST(is_stored_as(std::set<int>{1, 2}, "hf1:json:[int32]\n[1,2]"));
  BOOST_TEST(is_stored_as(std::map<std::string, std::pair<bool, std::string>>{{"k", {true, "\n"}}},
                          "hf1:json:{(bool,string)}\n{\"k\":[true,\"\\n\"]}"));
  BOOST_TEST(is_stored_as(std::shared_ptr<const int>(), "hf1:null int32\n"));

  const std::string json = R"({"name":"tea","price":2.5E0,"fit":"large","parts":[]})";
  const shop::item tea{"tea", 2.5, shop::size::large, {}};
  BOOST_TEST(is_stored_as(tea, "hf1:json:shop::item\n" + json));
  BOOST_TEST(is_stored_as(shop::gift{tea}, "hf1:json:present\n" + json));
  using shared = std::shared_ptr<const shop::item>;
  BOOST_CHECK(*from_stored_bytes<shared>("hf1:json:shop::item\n" + json).value() == tea);
  BOOST_TEST(to_stored_bytes(std::make_shared<const shop::item>(tea)) == to_stored_bytes(tea));
}

BOOST_AUTO_TEST_CASE(json_reads_back_exactly) {
  std::mt19937_64 random(3);
  shop::item whole{std::string("\0\xff\"\\ \xc3\xa9", 7), 0, {}, {}};
  while (whole.parts.size() < 2000) {
    const auto price = std::bit_cast<double>(random());
    if (std::isfinite(price)) whole.parts.push_back({"", price, {}, {}});
  }
  BOOST_CHECK(from_stored_bytes<shop::item>(to_stored_bytes(whole)) == whole);
  BOOST_CHECK(from_stored_bytes<std::vector<double>>("hf1:json:[float64]\n [1, 2.5]\r\n") ==
              std::vector({1.0, 2.5}));
}

BOOST_AUTO_TEST_CASE(a_number_too_large_for_its_type_is_no_value) {
  BOOST_TEST(!codec<std::vector<float>>::decode("[1, -1e39]").has_value());
  BOOST_TEST(!codec<std::vector<double>>::decode("[1e999]").has_value());
  BOOST_TEST(!codec<std::vector<std::int8_t>>::decode("[128]").has_value());
  BOOST_TEST(!codec<float>::decode("1e39").has_value());
  BOOST_CHECK(codec<std::vector<double>>::decode("[1e39]") == std::vector{1e39});
  const std::vector largest{std::numeric_limits<float>::max()};
  BOOST_CHECK(from_stored_bytes<std::vector<float>>(to_stored_bytes(largest)) == largest);
}

BOOST_AUTO_TEST_CASE(json_nests_256_levels_and_no_more) {
  const auto stored = [](std::size_t depth) {
    return "hf1:" + std::string(codec<boost::json::value>::name) + '\n' + std::string(depth, '[') +
           std::string(depth, ']');
  };
  const auto deepest = from_stored_bytes<boost::json::value>(stored(256)).value();
  BOOST_TEST(to_stored_bytes(deepest) == stored(256));
  boost::json::array deeper;
  deeper.push_back(deepest);
  BOOST_TEST(refuses([&] { to_stored_bytes(deeper); }, "more than 256 levels"));
  BOOST_TEST(!from_stored_bytes<boost::json::value>(stored(257)).has_value());
  BOOST_TEST(!from_stored_bytes<boost::json::value>(stored(1'000'000)).has_value());
}

BOOST_FIXTURE_TEST_CASE(both_stores_keep_the_store_contract, redis_rig) {
  const auto pass_time = [](time_span span) { std::this_thread::sleep_for(span + 2ms); };
  const auto redis = connected(options());
  BOOST_TEST(broken_law([&] { testing::check_store_contract(*redis, {}, pass_time); }) == "");
  BOOST_TEST(
      broken_law([&] { testing::check_store_contract(*in_front_of(redis), {}, pass_time); }) == "");
}

BOOST_FIXTURE_TEST_CASE(blocking_and_async_calls_share_a_value_with_its_ttl, redis_rig) {
  const pipeline<cache<RedisStore>, retry<>, timeout> api{cache_options{.ttl = 60s},
                                                          timeout_options{.after = 20s},
                                                          std::make_shared<RedisStore>(options())};
  BOOST_TEST(api.run("user:1", giving("v1")).source() == source::fresh);
  BOOST_TEST(server({"GET", "app:user:1"}) == "hf1:string\nv1");
  BOOST_TEST(std::stoi(server({"TTL", "app:user:1"})) <= 60);
  BOOST_TEST(std::stoi(server({"TTL", "app:user:1"})) > 0);
  BOOST_TEST(server.keys().size() == 1U);

  asio::io_context io;
  result<std::string> hit;
  api.async_run("user:1", giving("v2"),
                asio::bind_executor(io, [&](const result<std::string>& got) { hit = got; }));
  io.run();
  BOOST_TEST(*hit == "v1");
  BOOST_TEST(*api.invalidate("user:1"));
  BOOST_TEST(!*api.invalidate("user:1"));
}

BOOST_FIXTURE_TEST_CASE(a_value_that_cannot_be_read_is_reported_and_overwritten, redis_rig) {
  const auto redis = connected(options());
  const auto check = [&](const auto& api, const std::string& key) {
    BOOST_TEST(api.run(key, giving("v")).source() == source::fresh);
    BOOST_TEST(server({"GET", "app:" + key}) == "hf1:string\nv");
  };
  int count = 0;
  for (const std::string& bytes :
       std::vector<std::string>{"", "garbage", "hf1:int32\n1", "hf2:string\nv"}) {
    const std::string key = std::to_string(++count);
    server({"MSET", "app:" + key, bytes, "app:near" + key, bytes});
    check(cached(redis), key);
    check(cached(in_front_of(redis)), "near" + key);
    BOOST_TEST(has_reported(redis_kind::unreadable_value,
                            "\nnear" + key + ": Redis: a value cannot be read as string"));
  }
  server({"LPUSH", "app:list", "x"});
  check(cached(redis), "list");
  BOOST_TEST(has_reported(redis_kind::rejected, "list: Redis: WRONGTYPE"));
}

BOOST_FIXTURE_TEST_CASE(a_value_that_cannot_be_stored_arrives_and_is_reported, redis_rig) {
  redis_options small = options();
  small.max_value_size = 100;
  const auto store = connected(small);
  const auto api = cached(store);
  BOOST_TEST(api.run("large", giving(std::string(90, 'x')))->size() == 90U);
  BOOST_TEST(has_reported(redis_kind::oversized_value, "large: Redis: a value of 101 bytes"));
  BOOST_TEST(api.run("nan", [] { return std::vector{std::nan("")}; }).ok());
  BOOST_TEST(has_reported(redis_kind::unreadable_value, "nan: Redis: a value cannot be encoded"));
  wait_until([&] { return server.keys().empty(); });  // Both leases are released.

  sync_wait(store->set("k", std::string(100, 'x')));
  BOOST_CHECK_THROW(sync_wait(store->set("k", std::string(101, 'x'))), redis_error);
  BOOST_TEST(!sync_wait(store->contains("k")));
  BOOST_TEST(store->counters().oversized_values == 2U);
}

BOOST_FIXTURE_TEST_CASE(keys_are_data_and_clear_removes_one_prefix, redis_rig) {
  redis_options odd = options();
  odd.prefix = "a*[p]?\\ %s:";
  const auto store = connected(odd);
  const auto api = cached(store);
  server({"MSET", "app:k", "kept", "abpp %s:k", "kept"});
  const std::vector<std::string> keys{
      "k",     "~lease:k",          "~~lease:k",           "*",
      "%s %n", "a\r\nFLUSHALL\r\n", std::string("\0k", 2), std::string(max_key_size, 'k')};
  for (const std::string& key : keys) BOOST_CHECK(*api.run(key, giving(key)) == key);
  BOOST_TEST(*api.invalidate("k"));
  BOOST_TEST(sync_wait(store->size()) == keys.size() - 1);
  for (const std::string& key : std::span(keys).subspan(1)) {
    BOOST_CHECK(*api.run(key, giving("a miss")) == key);
  }
  server({"EVAL", "for n = 1, 5000 do redis.call('SET', ARGV[1] .. n, '') end", "0", odd.prefix});
  BOOST_TEST(api.clear().ok());
  BOOST_TEST(server.keys().size() == 2U);
}

BOOST_FIXTURE_TEST_CASE(a_value_that_memory_cannot_weigh_is_served_by_redis_and_reported,
                        redis_rig) {
  const auto memory = std::make_shared<LruStore>(LruStore::options{
      .max_weight = 1000, .weigher = [](const std::string& text) { return text.size(); }});
  const auto near = std::make_shared<tiered>(memory, connected(options()), tiered_options{20s});
  wait_until([&] { return near->trusts_memory(); });
  sync_wait(near->set("bytes", std::string(100, 'x')));
  BOOST_TEST(cached(near).put("number", 1).ok());
  BOOST_TEST(*cached(near).run("number", [] { return 2; }) == 1);
  BOOST_TEST((memory->size() == 1U && memory->weight() == 100U));
  BOOST_TEST(has_reported(redis_kind::unreadable_value, "no weigher takes it"));
}

BOOST_AUTO_TEST_SUITE_END()

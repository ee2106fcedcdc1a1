// A cache of user profiles: TTLs and tags from the upstream, revalidation, and bulk loads.
#include <holdfast/holdfast.hpp>

#include <iostream>
#include <map>

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

struct profile {
  std::string name;
  std::string team;
  std::string etag;
};

/// What the upstream says: no body if the ETag still holds.
struct answer {
  std::optional<profile> body;
  time_span max_age;
};

answer fetch(int id, const std::string& etag) {
  if (etag == "v1") return {std::nullopt, 30s};
  return {profile{"user " + std::to_string(id), "red", "v1"}, 30s};
}

profile load_profile(int id, const call_info& info) {
  const profile* const old = info.previous<profile>();
  const answer got = fetch(id, old != nullptr ? old->etag : "");
  profile current = got.body ? *got.body : *old;
  info.keep_for(got.max_age);
  info.tag(make_key("team", current.team));
  return current;
}

std::map<std::string, profile> select_profiles(std::span<const std::string> keys) {
  std::cout << "loading " << keys.size() << " keys\n";
  if (std::ranges::count(keys, "user:7") == 0) return {};
  return {{"user:7", {"user 7", "blue", "v1"}}};
}

std::map<std::string, profile> load_profiles(std::span<const std::string> keys,
                                             const call_info& info) {
  std::map<std::string, profile> found = select_profiles(keys);
  for (const auto& [key, user] : found) info.tag(key, make_key("team", user.team));
  return found;
}

void show(const result<profile>& r) {
  std::cout << (r ? r->name : r.error().message()) << ", " << r.source() << '\n';
}

}  // namespace

int main() {
  const auto not_found = [](const failure& error) {
    return error.code() == errc::not_found ? 10s : 0s;
  };
  const pipeline<total_timeout, cache<AdaptiveStore>, retry<>> api{
      total_timeout_options{.after = 2s}, cache_options{.ttl = 60s,
                                                        .stale_if_error = 10min,
                                                        .refresh_after = 20s,
                                                        .refresh_in_background = true,
                                                        .refresh_retry_after = 5s,
                                                        .failure_ttl = not_found}};

  const result<profile> r = api.run(make_key("user", 42), owned(load_profile, 42));
  show(r);

  const std::vector<std::string> keys{"user:42", "user:7", "user:8"};
  const std::vector<result<profile>> all = api.run_many(keys, load_profiles);
  for (const result<profile>& each : all) show(each);
  show(api.run_many({"user:8"}, load_profiles).front());

  api.put("user:7", profile{"Ann", "red", "v2"}, {.ttl = 30s, .tags = {"team:red"}});
  api.invalidate("user:8");
  api.invalidate_tag("team:red");
  show(api.run("user:7", owned(load_profile, 7)));

  return drain(5s) ? 0 : 1;
}

// A pipeline applied to each of a list of keys; rounds of retries; and a race against a deadline.
#include <holdfast/batch.hpp>
#include <holdfast/holdfast.hpp>

#include <iostream>

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

task<std::size_t> load(std::string key) {
  co_await sleep_for(key == "slow" ? 1h : 1ms);
  if (key == "bad") throw std::runtime_error("no such key");
  co_return key.size();
}

}  // namespace

int main() {
  const pipeline<cache<LruStore>, timeout> api{cache_options{.ttl = 60s},
                                               timeout_options{.after = 2h}};
  std::vector<std::string> keys{"one", "bad", "three"};

  const auto ops = std::views::transform(keys, [&](const std::string& key) {
    return [&] { return api.as_task(key, owned(load, key)); };
  });
  const auto results = settle_all(ops, settle_options{.max_concurrent = 8});
  for (const auto& [index, value] : values(results))
    std::cout << keys[index] << ": " << value << '\n';
  for (const auto& [index, error] : failures(results))
    std::cout << keys[index] << ": " << error << '\n';

  const on_progress log([](const batch_event& event) {
    if (event.what != batch_event::kind::round_ended) return;
    std::cout << "round " << event.round << ": " << event.successes << '/' << event.total << '\n';
  });
  const auto retried = retry_all(ops, retry_options{.attempts = 2, .delay = 1ms}, log);
  std::cout << "attempts: " << retried[1].attempts() << '\n';

  keys = {"one", "slow"};
  auto race = race_deadline(ops, 300ms);
  race.rest.stop();
  for (const auto& [index, late] : race.rest.wait())
    std::cout << keys[index] << ": " << late.error() << '\n';
  return 0;
}

// Policies of your own: a coroutine, a pair of functions, and one whose options can change.
#include <holdfast/holdfast.hpp>

#include <iostream>

using namespace holdfast;
using namespace std::chrono_literals;

namespace {

class count_failures {
 public:
  struct options {
    std::atomic<int>* failures = nullptr;
  };

  // Outside the cache it would count a shared run's failure once for each caller.
  using must_be_inside = policy_list<roles::cache, roles::dedupe>;

  explicit count_failures(options given) : failures_(given.failures) {}

  template <class Next>
  step<Next> operator()(context& ctx, Next next) {
    auto outcome = co_await next(ctx);
    if (!outcome) ++*failures_;
    co_return outcome;
  }

 private:
  std::atomic<int>* failures_;
};

class time_inside {
 public:
  static void enter(passage& call) { call.keep<time_point>(call.outer().now()); }

  void leave(passage& call, any_result& outcome) {
    const time_span took = call.outer().now() - call.kept<time_point>();
    (outcome ? succeeding : failing) += took.count();
  }

  std::atomic<std::int64_t> succeeding = 0;
  std::atomic<std::int64_t> failing = 0;
};

struct pause_options {
  time_span before{};
};
BOOST_DESCRIBE_STRUCT(pause_options, (), (before))

class pause_first {
 public:
  using options = pause_options;

  explicit pause_first(const options& given) : options_(given) {
    require_not_negative("pause_options.before", given.before);
  }

  void update(const options& given) { options_.set(given); }

  template <class Next>
  step<Next> operator()(context& ctx, Next next) const {
    co_await sleep_for(options_.of(ctx).before);
    co_return co_await next(ctx);
  }

 private:
  live<options> options_;
};

template <class Pipeline>
int failures_seen_by() {
  std::atomic<int> failures = 0;
  const Pipeline api{count_failures::options{&failures}, retry_options{.delay = 1ms}};
  const auto outcome = api.run([]() -> result<int> { return fail("down"); });
  return outcome ? 0 : failures.load();
}

}  // namespace

int main() {
  std::cout << "failed calls: " << failures_seen_by<pipeline<count_failures, retry<>>>() << '\n';
  std::cout << "failed attempts: " << failures_seen_by<pipeline<retry<>, count_failures>>() << '\n';

  const testing::virtual_time clock;
  const pipeline<time_inside> timed{clock.env()};
  timed.run([] { return sleep_for(5ms); }).value();
  std::cout << "time inside: " << timed.get<time_inside>().succeeding << " ns\n";

  const pipeline<pause_first> api{pause_options{.before = 1h}};
  api.update(pause_options{.before = 1ms});
  std::cout << api.describe() << *api.run([] { return "done\n"; });
  return 0;
}

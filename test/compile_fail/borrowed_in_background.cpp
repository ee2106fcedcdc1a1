// An async batch that returns early cannot wait for what its operations borrow.
// expect: cannot wait for what they borrow
#include <holdfast/batch.hpp>

#include "common.hpp"

int main() {
  const int local = 1;
#ifdef MISTAKE
  const std::vector ops{[&]() -> task<int> { co_return local; }};
#else
  const std::vector ops{owned([](int copy) -> task<int> { co_return copy; }, local)};
#endif
  async_race_deadline(ops, std::chrono::seconds(1), asio::detached);
}

// One blocking call through an any_pipeline, for compile time.
#include <holdfast/any_pipeline.hpp>

int fetch(const holdfast::any_pipeline<int>& api) {
  return api.run("key", [](const std::stop_token&) { return 0; }).value_or(1);
}

#pragma once

#include <holdfast/act.hpp>

namespace holdfast::detail {

std::shared_ptr<chain> chain_to_act(const keyspace& keys, const act_options& options,
                                    act_facts facts) {
  const auto refuse_if = [](bool is_wrong, const char* message) {
    if (is_wrong) throw std::invalid_argument(std::string("holdfast: ") + message);
  };

  refuse_if(options.dedupe && facts.has_async_store,
            "act_options.dedupe cannot be used with an async store: remove it (cache alone "
            "already shares runs)");
  refuse_if((options.cache || options.dedupe) && !facts.is_copyable,
            "act_options.cache and dedupe need a copyable value: return a "
            "std::shared_ptr<const T>");
  refuse_if(options.cache && !facts.is_storable,
            "act_options.cache on an async store needs a holdfast::codec for the value type");
  refuse_if((options.timeout || options.total_timeout || options.within != forever) &&
                facts.is_unstoppable,
            "act_options has a deadline, but the operation has captures and cannot be stopped: "
            "take a std::stop_token and obey it, or use owned(fn, args...)");
  refuse_if(!options.backoff, "act_options.backoff must be a backoff, but is empty");
  refuse_if(!options.jitter, "act_options.jitter must be a jitter, but is empty");

  // All the acts on one store share their runs.
  const std::shared_ptr<const void> group(std::shared_ptr<void>(), keys.runs());
  auto made = std::make_shared<chain>(keys, group, "", 5U);
  const auto choose = [&]<class Policy>(std::size_t place, const auto& given, const auto&... more) {
    if (!given) return;
    const auto chosen = make_recycled<Policy>(*given, more...);
    made->policies[place] = {chosen.get(), chosen};
  };
  choose.operator()<total_timeout>(0, options.total_timeout);
  choose.operator()<dedupe>(2, options.dedupe);
  choose.operator()<retry<any_backoff, any_jitter>>(3, options.retry, options.backoff,
                                                    options.jitter);
  choose.operator()<timeout>(4, options.timeout);
  return made;
}

}  // namespace holdfast::detail

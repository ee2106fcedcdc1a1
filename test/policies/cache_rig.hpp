// A cache on virtual time, on a sync store and on a user's async one.
#pragma once

#include "../../docs/examples/custom_stores.hpp"
#include "policy_rig.hpp"

/// An `int_task` that can be left behind.
inline auto owning(const int_task& op) {
  return owned(+[](const int_task& inner, const call_info& info) { return inner(info); }, op);
}

template <class Store>
struct cache_rig : policy_rig {
  pipeline<total_timeout, cache<Store>> cached(const cache_options& options) const {
    return {total_timeout_options{1s}, options, store, clock.env()};
  }

  /// "VALUE SOURCE", or the failure.
  static std::string text_of(const result<int>& outcome) {
    if (!outcome) return outcome.error().message();
    return (std::ostringstream() << *outcome << ' ' << outcome.source()).str();
  }

  /// What a call gives, which loads at once if it must.
  template <class Pipeline>
  std::string got(const Pipeline& api, std::string_view key = "k") {
    return text_of(call(api, at_once, key));
  }

  /// `op`, and then `say`, whether that gives a value or not.
  static int_task saying(const std::function<void(const call_info&)>& say, const int_task& op) {
    return [say, op](const call_info& info) -> task<int> {
      std::exception_ptr thrown;
      int value = 0;
      try {
        value = co_await op(info);
      } catch (...) {
        thrown = std::current_exception();
      }
      say(info);
      if (thrown) std::rethrow_exception(thrown);
      co_return value;
    };
  }

  static int_task tagging(const std::string& name, const int_task& op) {
    return saying([name](const call_info& info) { info.tag(name); }, op);
  }

  int_task keeping(time_span ttl) {
    return saying([ttl](const call_info& info) { info.keep_for(ttl); }, at_once);
  }

  void advance_to(time_span time) { clock.advance(time - clock.elapsed()); }

  const std::shared_ptr<Store> store = std::make_shared<Store>();
};

using cache_rigs = std::tuple<cache_rig<LruStore>, cache_rig<RemoteStore>>;

// The one entry of a request to the policies.
#pragma once

#include <holdfast/http/sharing.hpp>
#include <holdfast/http/time_limits.hpp>

namespace holdfast::http::detail {

/// All of a client that a call needs. A stream or a download keeps a copy.
struct client_core {
  task<result<response>> send(request asked, call_options options, call_mode mode = {}) const {
    auto call = std::make_shared<exchange>(state, std::move(asked), options, mode);
    const time_limits limits = limits_for(*policies, state->options, options.within,
                                          call->asked.streamed_body != nullptr, mode.reads_stream);
    if (limits.needed && options.values.get<time_needed>() == nullptr)
      options.values.add(*limits.needed);
    if (policies->shares_answers)
      return send_shared(policies, std::move(call), std::move(options), limits.total);
    const auto once = [call](const call_info& info) { return attempt(call, 0, info); };
    const bool has_options =
        options.within != forever || options.stop.stop_possible() || !options.values.empty();
    return has_options ? policies->calls.as_task(call->key, once, options)
                       : policies->calls.as_task(call->key, once);
  }

  erased_policies_ptr policies;
  std::shared_ptr<client_state> state;
};

}  // namespace holdfast::http::detail

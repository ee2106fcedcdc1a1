// The five policies, chosen for each call at run time.
#pragma once

#include <holdfast/act/store_scope.hpp>

namespace holdfast {

namespace detail {

// A template, so that only programs that use it pay for compiling it.
template <sync_store Store>
const store_scope<Store>& default_scope() {
  static const auto& scope = *new store_scope<Store>(std::make_shared<Store>());
  return scope;
}

}  // namespace detail

// As `store_scope`'s members, on a process-wide LruStore of the default size.

template <class Op, class Store = LruStore>
auto act(std::string_view key, Op&& op, const act_options& options = {}) {
  return detail::default_scope<Store>().act(key, std::forward<Op>(op), options);
}

template <class Op, class Store = LruStore>
auto async_act(std::string_view key, Op&& op) {
  return detail::default_scope<Store>().async_act(key, std::forward<Op>(op));
}

template <class Op, class Options = act_options, class Token = asio::use_awaitable_t<>,
          class Store = LruStore>
auto async_act(std::string_view key, Op&& op, Options&& options, Token&& token = {}) {
  return detail::default_scope<Store>().async_act(
      key, std::forward<Op>(op), std::forward<Options>(options), std::forward<Token>(token));
}

template <class Store = LruStore>
bool invalidate(std::string_view key) {
  return detail::default_scope<Store>().invalidate(key);
}

}  // namespace holdfast

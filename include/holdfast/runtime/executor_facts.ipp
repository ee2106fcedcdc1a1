#pragma once

#include <holdfast/runtime/drainable_executor.hpp>
#include <holdfast/runtime/executor_facts.hpp>

namespace holdfast::detail {

template <class Executor>
executor_facts facts_of(const Executor& executor) noexcept {
  if constexpr (std::same_as<Executor, asio::any_io_executor>) {
    return executor_facts::of(executor);
  } else if constexpr (std::same_as<Executor, drainable_executor>) {
    executor_facts facts = executor_facts::of(executor.inner());
    facts.is_plain = facts.is_strand = false;
    facts.is_detoured = true;
    facts.has_side_loop = &asio::query(executor, asio::execution::context) != facts.loop;
    return facts;
  } else if constexpr (requires { executor.get_inner_executor(); }) {
    executor_facts facts = facts_of(executor.get_inner_executor());
    facts.is_plain = false;
    facts.is_strand = true;
    facts.is_in_strands = facts.is_in_strands && executor.running_in_this_thread();
    return facts;
  } else {
    executor_facts facts{.is_known = true,
                         .is_on_loop = executor.running_in_this_thread(),
                         .is_plain = std::same_as<Executor, asio::io_context::executor_type>};
    auto& owner = asio::query(executor, asio::execution::context);
    if constexpr (std::same_as<decltype(owner), asio::io_context&>) facts.loop = &owner;
    if constexpr (std::same_as<decltype(owner), asio::thread_pool&>) facts.pool = &owner;
    return facts;
  }
}

template <class... Executors>
executor_facts facts_among(const asio::any_io_executor& executor) noexcept {
  const std::type_info& type = executor.target_type();
  executor_facts facts;
  const auto learn = [&]<class Executor>(std::type_identity<Executor>, bool is_it) {
    if (is_it) facts = facts_of(*executor.target<Executor>());
    return is_it;
  };
  // Addresses come first, since unequal types are otherwise compared by their long names.
  static_cast<void>((learn(std::type_identity<Executors>(), &type == &typeid(Executors)) || ...) ||
                    (learn(std::type_identity<Executors>(), type == typeid(Executors)) || ...));
  return facts;
}

executor_facts executor_facts::of(const asio::any_io_executor& executor) noexcept {
  using plain = asio::io_context::executor_type;
  using tracked =
      decltype(asio::require(std::declval<plain>(), asio::execution::outstanding_work.tracked));
  using pooled = asio::thread_pool::executor_type;
  return facts_among<plain, asio::strand<plain>, asio::strand<asio::any_io_executor>,
                     drainable_executor, pooled, asio::strand<pooled>, tracked,
                     asio::strand<tracked>>(executor);
}

}  // namespace holdfast::detail

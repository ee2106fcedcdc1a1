// Mends a slip in Boost 1.81, where no awaitable could otherwise `co_await` a task with a value.
//
// Given an exception and a value, that Asio tests `*result` where it means `*result.ex_`, and does
// not compile. This is the operator that it asks for. Only in its own namespace is that found.
#pragma once

#include <boost/version.hpp>

#include <concepts>
#include <exception>

#if BOOST_VERSION < 108200
namespace boost::asio::detail {
template <class Result>
  requires std::same_as<decltype(Result::ex_), std::exception_ptr*>
bool operator*(const Result& result) noexcept {
  return static_cast<bool>(*result.ex_);
}
}  // namespace boost::asio::detail
#endif

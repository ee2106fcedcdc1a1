// A batch's values and failures, each with its position in the input.
#pragma once

#include <holdfast/result.hpp>

#include <vector>

namespace holdfast {

template <class T>
struct indexed {
  std::size_t index;
  T value;
};

template <class T>
struct split_results {
  std::vector<indexed<stored_t<T>>> values;
  std::vector<indexed<failure>> failures;
};

/// Move the results in to move the values out.
template <class T>
std::vector<indexed<stored_t<T>>> values(std::vector<result<T>> results) {
  std::vector<indexed<stored_t<T>>> found;
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (results[index]) found.push_back({index, std::move(*results[index])});
  }
  return found;
}

template <class T>
std::vector<indexed<failure>> failures(const std::vector<result<T>>& results) {
  std::vector<indexed<failure>> found;
  for (std::size_t index = 0; index < results.size(); ++index) {
    if (!results[index]) found.push_back({index, results[index].error()});
  }
  return found;
}

template <class T>
split_results<T> split(std::vector<result<T>> results) {
  auto failed = failures(results);
  return {values(std::move(results)), std::move(failed)};
}

}  // namespace holdfast

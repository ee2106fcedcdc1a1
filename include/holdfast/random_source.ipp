#pragma once

#include <holdfast/base/process_wide.hpp>
#include <holdfast/random_source.hpp>

#include <random>

namespace holdfast {

std::uint64_t detail::shared_generator::entropy() {
  std::random_device device;
  return (std::uint64_t{device()} << 32U) | device();
}

random_source::random_source(std::uint64_t seed)
    : seeded_(std::make_shared<detail::shared_generator>(seed)) {}

std::uint64_t random_source::operator()() const {
  return seeded_ != nullptr ? (*seeded_)()
                            : detail::process_wide<detail::shared_generator>::get()();
}

}  // namespace holdfast

// Quick to compile, for tests that only ask whether a header of each include root is found.
#include <holdfast/lru_store.hpp>
#include <holdfast/result.hpp>
#include <holdfast/timeout.hpp>

#include <iostream>

int main() { std::cout << *holdfast::result<const char*>("hello") << '\n'; }

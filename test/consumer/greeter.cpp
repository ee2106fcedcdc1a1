#include <iostream>

#include "names.hpp"

int main() {
  const auto load = [] { return std::string("hello"); };
  std::cout << *names().run("greeting", load) << '\n';
}

// 1,000 clients through three kinds of outage, on virtual time. Usage: [PLOT.svg]
#include <fstream>
#include <iostream>

#include "outages/bad_replica.hpp"
#include "outages/plot.hpp"
#include "outages/retry_storm.hpp"
#include "outages/shrinking_upstream.hpp"

int main(int argc, char** argv) {
  const std::string path = argc > 1 ? argv[1] : "outage.svg";
  const std::vector studies{outages::retry_storm(), outages::shrinking_capacity(),
                            outages::bad_replica()};
  for (const outages::study& each : studies) {
    std::cout << each.title << '\n';
    outages::print_table(std::cout, each);
    std::cout << '\n';
  }

  std::ofstream file(path);
  outages::plot(file, studies);
  if (file.flush()) return 0;
  std::cerr << "outage: cannot write " << path << '\n';
  return 1;
}

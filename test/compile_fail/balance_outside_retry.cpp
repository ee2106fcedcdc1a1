// Every attempt of a call would go to one replica.
// expect: out of order
#include "common.hpp"

int main() {
#ifdef MISTAKE
  const pipeline<balance, retry<> > api{balance_options{{"a"}}};
#else
  const pipeline<retry<>, balance> api{balance_options{{"a"}}};
#endif
}

// The gateway example's own tests.
#include <boost/test/unit_test.hpp>

#include "../../../docs/examples/gateway/gateway.hpp"

BOOST_AUTO_TEST_SUITE(gateway_example)
#include "../../../docs/examples/gateway/gateway_test.cpp"
BOOST_AUTO_TEST_SUITE_END()

#define BOOST_TEST_MODULE holdfast
#ifdef TESTS_COMPILE_BOOST_TEST
#include <boost/test/included/unit_test.hpp>
#else
#include <boost/test/unit_test.hpp>
#endif

// What every test includes.
#include <holdfast/actor.hpp>
#include <holdfast/batch.hpp>
#include <holdfast/holdfast.hpp>

// The programs with a main of their own can include this only if it is a library to link.
#ifndef TESTS_COMPILE_BOOST_TEST
#include <boost/test/unit_test.hpp>
#endif

#include <future>

// What every test includes.
#include <holdfast/actor.hpp>
#include <holdfast/batch.hpp>
#include <holdfast/holdfast.hpp>

#include <boost/test/unit_test.hpp>

#include <future>

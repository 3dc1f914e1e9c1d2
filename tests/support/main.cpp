#define BOOST_TEST_MODULE mote
#include <boost/test/unit_test.hpp>

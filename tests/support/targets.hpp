#pragma once

#include <hwy/targets.h>

#include <boost/test/unit_test.hpp>

#include "kernels/matmul.hpp"

namespace mote::test {

/// Runs the body on each SIMD target that this machine has.
template <class Body>
void on_every_target(const Body& body) {
    for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
        hwy::SetSupportedTargetsForTest(target);
        hwy::GetChosenTarget().Update(target);
        BOOST_TEST_CONTEXT(hwy::TargetName(target)) {
            BOOST_TEST(std::string(simd_target()) == hwy::TargetName(target));
            body();
        }
    }
    hwy::SetSupportedTargetsForTest(0);
}

}  // namespace mote::test

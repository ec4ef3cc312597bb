// For tests that run plans on the GPU simulator.

#ifndef KILN_TESTS_SUPPORT_SIMULATED_H_
#define KILN_TESTS_SUPPORT_SIMULATED_H_

#include <vector>

#include "gtest/gtest.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "tests/reference/operands.h"

namespace kiln::test {

// One for each instruction family.
std::vector<Target> FamilyTargets();

// Whether the plan runs with no fault, and every output matches the reference.
testing::AssertionResult SimulatesCorrectly(
    const Convolution& convolution, const Plan& plan,
    const reference::OperandOptions& options = {.small_integers = true});

}  // namespace kiln::test

#endif  // KILN_TESTS_SUPPORT_SIMULATED_H_

// For tests that run plans on the GPU simulator.

#ifndef KILN_TESTS_SUPPORT_SIMULATED_H_
#define KILN_TESTS_SUPPORT_SIMULATED_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "bench/reference/operands.h"
#include "bench/simulator/simulator.h"
#include "gtest/gtest.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "tests/support/random_problem.h"

namespace kiln::test {

// One for each instruction family.
std::vector<Target> FamilyTargets();

Target RandomFamily(Random& random);

// The simulator pays for idle lanes too, so this leaves out problems with more
// than `most_parts` groups and phases, whose tiles are nearly empty.
Convolution CheapConvolution(Random& random, int64_t most_parts,
                             std::span<const DataType> types = OperandTypes());

// The output's bytes, after a run that must have no fault.
std::vector<std::byte> SimulatedOutput(
    const Plan& plan, const reference::Operands& operands,
    const simulator::Simulator::Options& options = {});

// The next, for a problem of any size, on the workgroups of a SpotCheck.
testing::AssertionResult PassesOnChosenWorkgroups(
    const Convolution& convolution, const Plan& plan);

// Whether the plan runs with no fault, and every output matches the reference.
testing::AssertionResult SimulatesCorrectly(
    const Convolution& convolution, const Plan& plan,
    const reference::OperandOptions& options = {.small_integers = true});

}  // namespace kiln::test

#endif  // KILN_TESTS_SUPPORT_SIMULATED_H_

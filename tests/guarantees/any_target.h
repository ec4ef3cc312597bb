// Runs a plan wherever its target can be run here: on the CPU, on emulated
// vectors or on the simulator.

#ifndef KILN_TESTS_GUARANTEES_ANY_TARGET_H_
#define KILN_TESTS_GUARANTEES_ANY_TARGET_H_

#include <cstdint>
#include <string>

#include "bench/reference/operands.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"

namespace kiln::test {

// The output's bytes. `variation` changes the thread count, or the order of the
// workgroups.
std::string RunAnywhere(const Plan& plan, const reference::Operands& operands,
                        int variation = 0);

// Runs a problem of few elements, however far apart they are, and compares them
// all.
testing::AssertionResult RunsSparsely(const Convolution& convolution,
                                      const Plan& plan);

// Runs it between guard pages, and compares a sample if it is large.
testing::AssertionResult RunsWhole(const Convolution& convolution,
                                   const Plan& plan);

}  // namespace kiln::test

#endif  // KILN_TESTS_GUARANTEES_ANY_TARGET_H_

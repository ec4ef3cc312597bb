// Checks the GPU's output stage against the definitions, in fp64.

#ifndef KILN_TESTS_SUPPORT_EPILOGUE_CHECK_H_
#define KILN_TESTS_SUPPORT_EPILOGUE_CHECK_H_

#include <cstddef>
#include <span>
#include <vector>

#include "gtest/gtest.h"
#include "kernels/gpu/epilogue.h"
#include "kiln/convolution.h"
#include "tests/reference/operands.h"

namespace kiln::test {

// One for each activation, with a scale and no bias yet.
std::vector<gpu::Epilogue> SampleEpilogues();

// An element for each output channel.
std::vector<std::byte> SampleBias(const Convolution& convolution);

// Requires a forward pass on small integers. `bias` may be empty.
testing::AssertionResult HasEpilogue(const Convolution& convolution,
                                     const reference::Operands& operands,
                                     const gpu::Epilogue& epilogue,
                                     std::span<const std::byte> bias);

}  // namespace kiln::test

#endif  // KILN_TESTS_SUPPORT_EPILOGUE_CHECK_H_

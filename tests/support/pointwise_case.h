#ifndef KILN_TESTS_SUPPORT_POINTWISE_CASE_H_
#define KILN_TESTS_SUPPORT_POINTWISE_CASE_H_

#include <array>
#include <cstddef>
#include <vector>

#include "gtest/gtest.h"
#include "kiln/convolution.h"
#include "kiln/fusion.h"
#include "lib/ops/pointwise.h"
#include "tests/support/random_problem.h"

namespace kiln::test {

// A random Pointwise pass with its data. Tensors have any order and some gaps,
// and b may repeat.
class PointwiseCase {
 public:
  PointwiseCase(Random& random, DataType type);

  // Takes the addresses of `buffers`, or of copies of them.
  internal::Pointwise At(const std::array<std::byte*, 3>& addresses) const;

  // Whether the last buffer holds the result, and still its gaps.
  testing::AssertionResult IsRight() const;

  std::array<std::vector<std::byte>, 3> buffers;  // a, b and the output.

 private:
  internal::Pointwise pass_ = {};
  Fusion fusion_;
  bool has_b_;
  std::vector<std::byte> old_output_;
};

}  // namespace kiln::test

#endif  // KILN_TESTS_SUPPORT_POINTWISE_CASE_H_

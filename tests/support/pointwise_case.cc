#include "tests/support/pointwise_case.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

#include "bench/reference/elements.h"
#include "bench/reference/fusion.h"
#include "bench/reference/pattern.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kernels/correlation.h"
#include "kiln/convolution.h"
#include "kiln/fusion.h"
#include "kiln/internal/type_table.h"
#include "lib/ops/pointwise.h"
#include "tests/support/random_problem.h"

namespace kiln::test {

using kernels::kAxes;
using kernels::PerAxis;

PointwiseCase::PointwiseCase(Random& random, DataType type)
    : fusion_(RandomFusion(random, {},
                           static_cast<Activation>(random.Between(0, 10)))
                  .parameters),
      has_b_(!random.OneIn(3)) {
  pass_.type = type;
  pass_.alpha = random.OneIn(2) ? 1 : 0.75F;
  pass_.beta = random.OneIn(2) ? 0 : -1.25F;
  do {
    for (int64_t& length : pass_.lengths) {
      length = random.OneOf({1, 1, 2, 3, 8, 19, 401});
    }
  } while (kernels::Volume(pass_.lengths) > 8000);

  const std::array strides = {&pass_.a_strides, &pass_.b_strides,
                              &pass_.out_strides};
  const bool is_plain = random.OneIn(2);
  for (size_t tensor = 0; tensor < strides.size(); ++tensor) {
    std::array<size_t, kAxes> order = {4, 3, 2, 1, 0};
    for (int64_t i = 1; !is_plain && i < std::ssize(order); ++i) {
      std::swap(order[i], order[random.Between(0, i)]);
    }
    int64_t span = 1;
    for (const size_t axis : order) {
      if (tensor == 1 && random.OneIn(2)) continue;
      (*strides[tensor])[axis] = span + (!is_plain && random.OneIn(4) ? 1 : 0);
      span += (pass_.lengths[axis] - 1) * (*strides[tensor])[axis];
    }
    buffers[tensor].resize(span * internal::SizeOf(type));
    reference::Pattern(type, random.Between(0, 1 << 30), 24, false)
        .Copy(0, span, buffers[tensor].data());
  }
  // With a beta of 0, the output must not be read.
  if (pass_.beta == 0) buffers[2].assign(buffers[2].size(), std::byte{0xff});
  old_output_ = buffers[2];
}

internal::Pointwise PointwiseCase::At(
    const std::array<std::byte*, 3>& addresses) const {
  internal::Pointwise pass = pass_;
  pass.a = addresses[0];
  pass.fusion = fusion_;
  if (has_b_) pass.fusion.residual = addresses[1];
  pass.out = addresses[2];
  return pass;
}

testing::AssertionResult PointwiseCase::IsRight() const {
  std::vector<std::byte> gaps = buffers[2];
  const int64_t size = internal::SizeOf(pass_.type);
  for (int64_t i = 0; i < kernels::Volume(pass_.lengths); ++i) {
    PerAxis index;
    for (int64_t axis = 0, rest = i; axis < std::ssize(index);
         rest /= pass_.lengths[axis++]) {
      index[axis] = rest % pass_.lengths[axis];
    }
    const auto offset = [&](const PerAxis& strides) {
      return std::inner_product(index.begin(), index.end(), strides.begin(),
                                int64_t{0});
    };
    const auto read = [&](const std::vector<std::byte>& bytes,
                          const PerAxis& strides) {
      return reference::ReadElement(pass_.type, bytes.data(), offset(strides));
    };
    const auto [exact, error] = reference::Fuse(
        {.scale = pass_.alpha, .residual_scale = pass_.beta},
        reference::Fuse(fusion_, {read(buffers[0], pass_.a_strides)},
                        has_b_ ? read(buffers[1], pass_.b_strides) : 0, 0),
        pass_.beta != 0 ? read(old_output_, pass_.out_strides) : 0, 0);
    const double actual = read(buffers[2], pass_.out_strides);
    if (!(std::abs(actual - exact) <
          error + reference::Tolerance(pass_.type, {exact}))) {
      return testing::AssertionFailure()
             << "element " << i << " is " << actual << " instead of " << exact
             << ", with activation " << static_cast<int>(fusion_.activation);
    }
    const int64_t first = offset(pass_.out_strides) * size;
    std::copy_n(&old_output_[first], size, &gaps[first]);
  }
  return gaps == old_output_
             ? testing::AssertionSuccess()
             : testing::AssertionFailure() << "a gap was written";
}

}  // namespace kiln::test

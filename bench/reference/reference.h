// A convolution by its definition, one output element at a time, in fp64.
//
// It reads the caller's description, and takes only lengths and strides from
// the library. It shares none of the library's normalisation or lowering.

#ifndef KILN_BENCH_REFERENCE_REFERENCE_H_
#define KILN_BENCH_REFERENCE_REFERENCE_H_

#include <array>
#include <cstddef>
#include <cstdint>

#include "bench/reference/operands.h"
#include "kiln/convolution.h"

namespace kiln::reference {

struct Sum {
  double value = 0;
  double magnitude = 0;  // The sum of the products' absolute values.
  int64_t terms = 0;
};

// One thread's evaluator. It is quickest when successive calls differ only in
// the first two dimensions.
class Reference {
 public:
  Reference(const Convolution& convolution, const Operands& operands);

  Sum At(const Index& index);

 private:
  // A place in each tensor, by role.
  using Offsets = std::array<int64_t, 3>;

  // Evenly spaced products.
  struct Loop {
    int64_t count = 1;
    Offsets first = {};
    Offsets step = {};
  };

  Loop AxisLoop(size_t axis, int64_t position) const;
  Loop ChannelLoop(const Index& index) const;

  template <typename FirstReader, typename SecondReader>
  Sum Accumulate(FirstReader read_first, SecondReader read_second,
                 const std::array<Loop, 4>& loops) const;

  const Convolution& convolution_;
  const Operands& operands_;
  Role first_;  // The two inputs.
  Role second_;
  Index position_ = {-1, -1, -1, -1, -1};
  std::array<Loop, 3> axis_loops_;  // At `position_`.
};

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_REFERENCE_H_

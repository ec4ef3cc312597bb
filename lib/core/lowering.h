// Turns each direction of a convolution into Correlations.
//
//                      rows (M)           K                  columns (N)
//   forward            batch, outputs     channels, taps     filters
//   backward data      batch, inputs      filters, taps      channels
//   backward weights   channels, taps     batch, outputs     filters
//
// Strided backward data is cut into phases: the inputs that are a whole number
// of strides apart. Each phase meets its own subset of the taps and is a dense
// correlation, so no zeros are inserted and no output has two writers. With
// three taps, a stride of 2 and no padding, y[i] reads x[2i], x[2i + 1] and
// x[2i + 2], and so
//
//   phase 0   dx[2i]     = dy[i] * w[0] + dy[i - 1] * w[2]
//   phase 1   dx[2i + 1] = dy[i] * w[1]

#ifndef KILN_LIB_CORE_LOWERING_H_
#define KILN_LIB_CORE_LOWERING_H_

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "kernels/correlation.h"
#include "kiln/internal/shape.h"

namespace kiln::internal {

// How far apart the inputs of a phase are.
int64_t PhaseStride(const Shape& shape, size_t axis);
int64_t AxisPhases(const Shape& shape, size_t axis);
int64_t PhaseCount(const Shape& shape);

// The columns in the table above, for one group.
int64_t GroupColumns(const Shape& shape);

// The share of a convolution that one part (normally a group) and one phase
// have.
struct SubProblem {
  kernels::Correlation correlation;
  // In elements, from the pointers of Arguments.
  int64_t a_offset = 0;
  int64_t b_offset = 0;
  int64_t c_offset = 0;
};

class Lowering {
 public:
  // Normally each part is a group. With `across_groups` the groups are the
  // columns instead, and each part is one of a group's columns.
  Lowering(const Shape& shape, bool across_groups)
      : shape_(shape), across_groups_(across_groups) {}

  int64_t parts() const {
    return across_groups_ ? GroupColumns(shape_) : shape_.groups;
  }

  SubProblem Lower(int64_t part, int64_t phase) const;

  // How far each offset moves from one part to the next.
  struct Steps {
    int64_t a;
    int64_t b;
    int64_t c;
  };
  Steps PartSteps() const;

  // Has as many rows and as much K, on each axis, as any sub-problem.
  kernels::Correlation LargestSubProblem() const;

  // The share of a solver's multiplies that its tiles add to the sub-problems'
  // own, given how many it makes for a sub-problem. Past 64 phases, it goes by
  // those.
  double RoundUpShare(
      absl::FunctionRef<double(const kernels::Correlation&)> multiplies) const;

 private:
  const Shape& shape_;
  const bool across_groups_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_CORE_LOWERING_H_

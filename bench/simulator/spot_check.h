// Checks a problem of any size, by running chosen workgroups on sparse
// operands.

#ifndef KILN_BENCH_SIMULATOR_SPOT_CHECK_H_
#define KILN_BENCH_SIMULATOR_SPOT_CHECK_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "bench/simulator/findings.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"

namespace kiln::simulator {

struct SpotCheck {
  reference::Verdict verdict;  // A fault is a failure too.
  Counters counters;
  // A tensor's landmarks are its first and last elements, and those on either
  // side of 2^31 and of 2^32 bytes or elements. A stride may skip some inputs.
  int64_t landmarks = 0;
  int64_t landmarks_touched = 0;
};

// Every launch is made and judged. Of each job, the first and the last tile
// run, with all their slices, and so do the tiles that touch a landmark. It
// takes neither a residual in place nor a bias gradient.
absl::StatusOr<SpotCheck> CheckChosenWorkgroups(
    const Convolution& convolution, const Plan& plan,
    reference::OperandOptions options = {});

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_SPOT_CHECK_H_

#ifndef KILN_BENCH_REFERENCE_KERNEL_PROBLEM_H_
#define KILN_BENCH_REFERENCE_KERNEL_PROBLEM_H_

#include "absl/status/statusor.h"
#include "kernels/gpu/kernels.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"
#include "kiln/target.h"

namespace kiln::reference {

// Gives a forward, 2-D `convolution` the type and layouts that suit
// `kernel`, and plans it so that `kernel` runs. Fails if it would not: a wide
// load needs a chunk or more along its axis, and rounded Winograd an even
// count of channels. A reduction needs a `split`. For a large tile it rounds
// the channels up to whole chunks.
absl::StatusOr<Plan> PlanForKernel(const gpu::Kernel& kernel,
                                   const Target& target, int split,
                                   Convolution& convolution);

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_KERNEL_PROBLEM_H_

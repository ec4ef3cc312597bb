// What the code object and the simulator say of the kernel that a plan runs.

#ifndef KILN_BENCH_INSPECT_KERNEL_FIGURES_H_
#define KILN_BENCH_INSPECT_KERNEL_FIGURES_H_

#include <cstdint>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "bench/inspect/code_object_reader.h"
#include "kernels/gpu/kernels.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"

namespace kiln::bench {

struct KernelFigures {
  const gpu::Kernel* kernel = nullptr;

  // From the code object.
  int64_t registers = 0;
  int64_t lds_bytes = 0;
  int64_t occupancy = 0;  // Waves on a SIMD.
  // A wave's instructions in an average step of this problem. Two that issue
  // together count as one, and a wait counts as a scalar instruction.
  double multiplies = 0;
  double vector = 0;
  double lds = 0;
  double memory = 0;
  double scalar = 0;
  double others() const { return vector + lds + memory + scalar; }

  // From the simulator, for the first workgroup.
  int64_t bytes = 0;
  int64_t lds_conflicts = 0;  // Clocks, in its first steps.

  // Modelled.
  double modelled_others = 0;  // What the cost model takes others() to be.
  double multiply_cycles = 0;  // Of a wave, in a step.
  // The multiply-adds of the direct sum that a lane's step stands for.
  double direct_products = 0;
  // Of a main loop in which every other instruction takes one cycle.
  double cycles() const { return multiply_cycles + others(); }
  double matrix_share() const { return multiply_cycles / cycles(); }
  // With the time of LDS and the cache, and what overlap the family allows.
  double peak_share = 0;
};

// `compiled` is the code object of the plan's target and type.
absl::StatusOr<KernelFigures> FiguresOf(
    const Plan& plan, const std::map<std::string, CompiledKernel>& compiled);

// A 3x3 layer of 256 channels, which is depthwise for the direct kernel.
Convolution ReportedLayer(gpu::Kernel::Kind kind);

// The largest fp16 tile, on that layer.
absl::StatusOr<Plan> PlanLargestTile(const Target& target, Direction direction,
                                     Packed layout);

}  // namespace kiln::bench

#endif  // KILN_BENCH_INSPECT_KERNEL_FIGURES_H_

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
  double lds_traffic = 0;  // The bytes that a lane's LDS instructions move.

  // Modelled.
  // What the cost model takes three of the figures above to be. The last two
  // are 0 for the direct kernel, whose modelled step is a whole round.
  int64_t modelled_registers = 0;
  double modelled_others = 0;
  double modelled_lds_traffic = 0;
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

// From the simulator, for the plan's first workgroup.
struct SimulatedFigures {
  int64_t bytes = 0;
  int64_t lds_conflicts = 0;  // Clocks, in its first steps.
};
absl::StatusOr<SimulatedFigures> SimulateFirstWorkgroup(const Plan& plan);

// A 3x3 layer of 256 channels, which is depthwise for the direct kernel.
Convolution ReportedLayer(gpu::Kernel::Kind kind);

// The largest fp16 tile that serves every layout, on that layer.
absl::StatusOr<Plan> PlanLargestTile(const Target& target, Direction direction,
                                     Packed layout);

}  // namespace kiln::bench

#endif  // KILN_BENCH_INSPECT_KERNEL_FIGURES_H_

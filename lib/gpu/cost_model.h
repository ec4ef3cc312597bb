// What the GPU solvers' modelled times share. The rates are the hardware's
// nominal ones, and the solvers' instruction counts are those that
// //bench:kernel_report reads from the code objects. Nothing has been fitted to
// a measurement.

#ifndef KILN_LIB_GPU_COST_MODEL_H_
#define KILN_LIB_GPU_COST_MODEL_H_

#include <cstdint>

#include "kernels/gpu/architecture.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/kernels.h"
#include "kiln/internal/shape.h"
#include "kiln/target.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {

// What one CU does in a clock.
inline constexpr int64_t kVectorLanes = 64;
inline constexpr int64_t kLdsBytesPerClock = 128;
inline constexpr int64_t kCacheBytesPerClock = 32;
inline constexpr int64_t kGatheredElements = 8;

constexpr int64_t MultiplyAdds(gpu::Family family, DataType type) {
  constexpr int64_t kRates[][4] = {
      // fp32, fp16, bf16, int8
      {128, 512, 512, 512},     // CDNA 2
      {128, 1024, 1024, 2048},  // CDNA 3
      {128, 2048, 2048, 4096},  // CDNA 4
      {64, 128, 64, 256},       // RDNA 2
      {64, 256, 256, 256},      // RDNA 3
      {64, 512, 512, 1024},     // RDNA 4
  };
  return kRates[static_cast<int>(family)][static_cast<int>(type)];
}

constexpr int64_t Simds(gpu::Family family) {
  return gpu::IsCdna(family) ? 4 : 2;
}

// How many lanes read each chunk of a fragment, on average.
constexpr int64_t FragmentCopies(gpu::Family family, DataType type) {
  if (gpu::MatrixOperandBytes(family, type) == 0) return 6;
  return family == gpu::Family::kRdna3 ? 2 : 1;
}

// The clocks for which one step of one workgroup keeps each of a CU's units
// busy.
struct StepWork {
  int64_t Clocks(gpu::Family family, DataType multiplied) const;

  int64_t multiply = 0;
  int64_t vector = 0;  // Every other instruction.
  int64_t lds = 0;
  int64_t cache = 0;
  // Set if no other workgroup shares the CU, so that the barriers around the
  // multiply keep the units from working at the same time.
  bool is_alone = false;
};

// Workgroups that each take the same steps.
struct LaunchWork {
  const gpu::Kernel& kernel;
  int64_t registers;  // Of a lane.
  Wide workgroups;
  Wide steps;
  int64_t step_clocks;
  Wide other_clocks;  // All that a workgroup does outside its steps.
};

// The waves that a SIMD holds at once.
int64_t Occupancy(const gpu::Architecture& architecture,
                  const gpu::Kernel& kernel, int64_t registers);

Wide LaunchNanoseconds(const Target& target, const LaunchWork& work);

// Of the launch that adds up a split sum, and of writing its `words`.
Wide ReductionNanoseconds(const Target& target, Wide words, int64_t slices);

// Adds the time that memory takes for each tensor once. It stops growing at
// some days, so that sums of costs fit.
int64_t WithMemory(const Shape& shape, const Target& target, Wide nanoseconds);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_COST_MODEL_H_

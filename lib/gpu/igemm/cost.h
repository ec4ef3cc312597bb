// The modelled time of the GPU's implicit GEMM.

#ifndef KILN_LIB_GPU_IGEMM_COST_H_
#define KILN_LIB_GPU_IGEMM_COST_H_

#include <cstdint>

#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/data_type.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {

// A step of the main loop. `kernel` must be one of gpu::kKernels, here and
// below.
StepWork IgemmStep(const CostModel& model, const gpu::Kernel& kernel,
                   const IgemmLayout& layout);

// A lane's registers: its sums, and the rest, which is fitted to the code
// objects. More sums need more fragments, and more so where several lanes hold
// copies of each. A 128x128 fp16 tile on gfx942 has 64 sums and 88 others.
constexpr int64_t IgemmRegisters(gpu::Family family,
                                 const gpu::IgemmShape& shape) {
  const int64_t sums =
      int64_t{shape.rows} * shape.columns / shape.Threads(family);
  const int64_t rest = FragmentCopies(family, shape.type) == 1
                           ? 60 + sums * 7 / 16
                           : 68 + sums * 3 / 4;
  // A long step has more loads in flight.
  if (shape.IsDeep()) return rest * 3 / 2;
  if (gpu::WidensFragments(family, shape.type)) return sums + rest * 3 / 2;
  // Each element of a gather arrives in a register of its own.
  const bool gathers_bytes =
      gpu::SizeOf(shape.type) == 1 && !shape.HasWideLoads();
  // The loop for a zero point also keeps the columns' sums and the loads'
  // masks.
  return sums + rest + (gathers_bytes ? 40 : 0) +
         (shape.TakesZeroPoint() ? 32 : 0);
}

// The phases of strided backward data differ in their taps, and so in their
// steps. A 3x3 filter with a stride of 2 has phases of 4, 2, 2 and 1 taps, so
// the mean phase takes 9/16 of the steps of the largest.
class MeanPhase {
 public:
  explicit MeanPhase(const Request& request);

  // Rounds up, given the steps of the largest phase.
  int64_t Steps(int64_t largest) const {
    return static_cast<int64_t>(
        (Wide{largest} * share_ + (1 << kShareBits) - 1) >> kShareBits);
  }

 private:
  static constexpr int kShareBits = 16;
  int64_t share_ = 1 << kShareBits;
};

// Lower bounds on the cost, which need no mapping. They count the steps that
// there would be with no holes and no cuts. It refers to the model.
class IgemmBounds {
 public:
  IgemmBounds(const CostModel& model, const Request& request);

  // With either of two instances of one tile, and any split.
  int64_t WithEither(const gpu::Kernel& one, const gpu::Kernel& other) const;
  // With any instance at all.
  int64_t WithAny() const;
  // With any tiles too, even over other rows and columns.
  int64_t WithNoRoundUp() const;

 private:
  // The chunks of K that all tiles of this size go through.
  Wide Chunks(int tile_rows, int tile_columns) const;
  // The least cost of so many products of two chunks.
  int64_t ToMultiply(Wide chunks) const;

  const CostModel& model_;
  DataType type_;
  int64_t rows_;
  int64_t columns_;
  Wide chunks_;  // Of one tile in each group and phase.
};

// The cost of one mapping, for any split. It refers to its arguments.
class IgemmCost {
 public:
  IgemmCost(const CostModel& model, const gpu::Kernel& kernel,
            const IgemmMapping& mapping, MeanPhase mean_phase);

  int64_t WithSlices(int32_t slices) const;

 private:
  const CostModel& model_;
  const IgemmMapping& mapping_;
  MeanPhase mean_phase_;
  Residency residency_;
  int64_t step_clocks_;
  int64_t other_clocks_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_IGEMM_COST_H_

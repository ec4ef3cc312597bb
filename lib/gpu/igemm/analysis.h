// The configurations of the GPU's implicit GEMM for one request: their fields,
// their limits, and which of them are worth costing. The solvers that repack
// build on it.

#ifndef KILN_LIB_GPU_IGEMM_ANALYSIS_H_
#define KILN_LIB_GPU_IGEMM_ANALYSIS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "kernels/gpu/kernels.h"
#include "kiln/internal/choice.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/igemm/cost.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/igemm/tiles.h"
#include "tables/record.h"

namespace kiln::internal {

enum IgemmField : uint8_t {
  kTileRows,
  kTileColumns,
  kSplit,  // Slices of K, which go through the workspace if more than 1.
  // 1 loads A, or B, in chunks if the layout and the tile's instances allow it.
  // That rounds each contiguous range up to whole chunks, so 0 is sometimes
  // faster.
  kWideA,
  kWideB,
  kIgemmFieldCount,
};

inline constexpr Limit kWideALimit = {"wide_a", "it is 0 or 1"};
inline constexpr Limit kWideBLimit = {"wide_b", "it is 0 or 1"};
inline constexpr Limit kIgemmTileLimit = {
    "compiled_tiles", "tile_rows x tile_columns is not a tile of the type"};
inline constexpr Limit kWholeChunks = {
    "whole_chunks",
    "a tile of 256 rows needs both inputs wide, and contiguous along K in "
    "multiples of 16 bytes; on gfx950 an int8 x must be signed, with no zero "
    "point"};
inline constexpr Limit kIgemmSplitLimit = {
    "split", "a tile's slices must fit one buffer descriptor"};

// One instance, mapped onto the problem.
struct MappedIgemm {
  MappedIgemm(const IgemmMapper& mapper, const CostModel& model,
              MeanPhase mean_phase, const gpu::Kernel& instance)
      : kernel(instance),
        mapping(mapper.Map(instance.shape)),
        cost(model, instance, mapping, mean_phase) {}
  MappedIgemm(const MappedIgemm&) = delete;
  MappedIgemm& operator=(const MappedIgemm&) = delete;

  Verdict Judge(int32_t split) const;

  const gpu::Kernel& kernel;
  const IgemmMapping mapping;
  const IgemmCost cost;
};

class IgemmAnalysis final : public Analysis {
 public:
  using MappedVisitor =
      absl::FunctionRef<void(const Config&, const MappedIgemm&)>;

  // The request must outlive this.
  explicit IgemmAnalysis(const Request& request, const Slab& slab = {});

  Verdict Judge(const Config& config) const override;
  void Search(Candidates& candidates) const override;
  void ForEachImport(const tables::Record& record,
                     ConfigVisitor visit) const override;

  // Visits the configurations that Search would add. It skips tiles that, with
  // `other_cost` on top, are sure to exceed the bound of `candidates`.
  void ForEachCandidate(const Candidates& candidates, int64_t other_cost,
                        MappedVisitor visit) const;

  // These require a configuration that passes the limits.
  MappedIgemm Map(const Config& config) const;
  double RoundUpShare(const Config& config) const;
  GpuSolver::Loop MainLoop(const Config& config) const;

 private:
  const gpu::Kernel* InstanceFor(const Config& config) const;
  Config Import(const tables::GemmEntry& entry) const;
  int32_t SplitToFill(const IgemmMapping& mapping, int64_t each) const;
  void ForEachConfig(Tile tile, MappedVisitor visit) const;

  const Request& request_;
  const CostModel model_;
  const MeanPhase mean_phase_;
  const IgemmMapper mapper_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_IGEMM_ANALYSIS_H_

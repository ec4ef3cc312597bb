// Decides how a convolution lies on one instance of the GPU's implicit GEMM:
// the order of its indexes, the runs that wide loads follow, and the jobs and
// segments that keep the kernel within 32 bits and HIP's grid.

#ifndef KILN_LIB_GPU_IGEMM_MAPPING_H_
#define KILN_LIB_GPU_IGEMM_MAPPING_H_

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/internal/shape.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {

// A grid's threads must stay below 2^32, and a workgroup has at most 2^9.
inline constexpr int64_t kMaxJobTiles = int64_t{1} << 22;
// The kernels count segments in 31 bits.
inline constexpr int64_t kMaxSegments = int64_t{1} << 30;

// The counts are those of the largest job of the largest phase.
struct IgemmMapping {
  // The steps that share their offsets, on average.
  int64_t ChannelLoopSteps() const;
  // Whether chunks of the run are often moved back inside it.
  bool Shifts(const Contiguous& contiguous) const {
    return contiguous.has_border ||
           contiguous.length % gpu::ChunkElements(shape.type) != 0;
  }

  const gpu::Kernel* kernel = nullptr;  // Null for Winograd.
  gpu::IgemmShape shape = {};
  IndexLayout rows;
  IndexLayout k;
  int64_t columns = 0;
  int64_t groups = 0;
  Contiguous a_contiguous;  // If A's load is wide.
  Contiguous b_contiguous;  // If B's is along the depth.

  int64_t jobs = 0;  // In all phases.
  int64_t tiles = 0;
  int64_t segments = 0;
  int64_t steps = 0;  // Of a segment.
};

// How far A moves, in elements, with each dim of an index. `steps` is the
// Correlation's row_step or k_step.
PerDim<Wide> AStrides(const kernels::Correlation& correlation,
                      const DimOrder& order, const kernels::PerAxis& steps);

// Works out once what does not depend on the kernel.
class IgemmMapper {
 public:
  explicit IgemmMapper(const Shape& shape);

  // Fails if the layout does not allow the kernel's loads. Nothing that affects
  // the order of a forward or backward-data sum depends on the batch.
  std::optional<IgemmMapping> Map(const gpu::Kernel& kernel) const;

  // As for two gathers, in the order of winograd_arguments.h, with taps that
  // ascend, and with no more groups in a job than a grid's y can count.
  IgemmMapping MapForWinograd() const;

 private:
  // What one order of the depth's dims would give.
  struct KOption {
    IndexLayout layout;
    PerDim<int64_t> sizes = {};
    Wide a_bytes_left = 0;
    Wide b_bytes_left = 0;
    std::optional<Contiguous> a_contiguous;
    std::optional<Contiguous> b_contiguous;
  };

  KOption StudyK(const DimOrder& order) const;
  std::optional<Contiguous> RowContiguous(const DimOrder& order) const;
  bool FillsChunk(const DimOrder& order, const Contiguous& contiguous) const;
  bool ChooseK(const KOption& option, IgemmMapping& mapping) const;
  void CutOutputs(const KOption& option, IgemmMapping& mapping) const;

  const Shape& shape_;
  const kernels::Correlation largest_;
  const int64_t chunk_;  // In elements.
  std::array<bool, kernels::kAxes> has_border_ = {};
  std::array<KOption, 2> k_options_;  // A's own order first.
  DimOrder row_order_;
  std::optional<Contiguous> row_contiguous_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_IGEMM_MAPPING_H_

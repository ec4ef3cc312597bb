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
  int64_t Stretch() const;
  // Whether chunks of the run are often moved back inside it.
  bool Shifts(const Run& run) const {
    return run.has_border ||
           run.length % gpu::ChunkElements(shape.element) != 0;
  }

  const gpu::Kernel* kernel = nullptr;  // Null for Winograd.
  gpu::IgemmShape shape = {};
  IndexLayout rows;
  IndexLayout depth;
  int64_t columns = 0;
  int64_t groups = 0;
  Run a_run;  // If A's load is wide.
  Run b_run;  // If B's is along the depth.

  int64_t jobs = 0;  // In all phases.
  int64_t tiles = 0;
  int64_t segments = 0;
  int64_t steps = 0;  // Of a segment.
};

// How far A moves, in elements, with each digit of an index. `steps` is the
// Correlation's row_step or depth_step.
PerDigit<Wide> AStrides(const kernels::Correlation& correlation,
                        const DigitOrder& order, const kernels::Digits& steps);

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
  // What one order of the depth's digits would give.
  struct DepthOption {
    IndexLayout layout;
    PerDigit<int64_t> sizes = {};
    Wide a_bytes_left = 0;
    Wide b_bytes_left = 0;
    std::optional<Run> a_run;
    std::optional<Run> b_run;
  };

  DepthOption StudyDepth(const DigitOrder& order) const;
  std::optional<Run> RowRun(const DigitOrder& order) const;
  bool FillsChunk(const DigitOrder& order, const Run& run) const;
  bool ChooseDepth(const DepthOption& option, IgemmMapping& mapping) const;
  void CutOutputs(const DepthOption& option, IgemmMapping& mapping) const;

  const Shape& shape_;
  const kernels::Correlation largest_;
  const int64_t chunk_;  // In elements.
  std::array<bool, kernels::kAxes> has_border_ = {};
  std::array<DepthOption, 2> depth_options_;  // A's own order first.
  DigitOrder row_order_;
  std::optional<Run> row_run_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_IGEMM_MAPPING_H_

// Decides how a convolution lies on one instance of the GPU's implicit GEMM.
// That takes three decisions.
//
// 1. The order of K. A K index has four dims: a channel, and a tap's D, H and
//    W. Either the channel or W may count fastest. A's own order in memory is
//    tried first.
//
// 2. The contiguous ranges that wide loads follow. A chunk must not straddle
//    two ranges, so holes round each range up to whole chunks. Take a
//    channels-last fp16 layer with 20 channels and a padded 3x3 filter. A chunk
//    has 8 elements, so each tap's 20 channels are followed by 4 holes. K
//    becomes 9 * 24 = 216, which is 7 steps of 32. Without padding, a range
//    would go on through the three taps of W, and K would be 3 * 64.
//
// 3. The cuts that keep a lane's arithmetic in 32 bits. K is cut into segments,
//    and the rows and columns into jobs. An offset in A is the sum of a row's
//    part and a K's part, so the two indexes share the 2 GiB of one window; and
//    likewise in B and C. K is cut first. It must come out the same for every
//    batch size, since segments are part of the order of a sum.
//
//      window   K takes up to   then columns take   then rows take
//        A      3/4                                 the rest
//        B      3/4             the rest
//        C                      up to 3/4           the rest
//
//    (In backward weights K has the samples, so it does depend on the batch,
//    and it takes only 1/4.)
//
//    Take a channels-first fp32 image of 16384 x 16384 with 4 channels, so that
//    each channel is 1 GiB, and one 1x1 filter. K may move 1.5 GiB, which
//    reaches from one channel to the next: 2 segments of 2 channels. That
//    leaves the rows just under 1 GiB. But a job may have only 2^26 rows, which
//    is the tighter bound: 4 jobs, each of 4096 image rows.
//
// Nearly every real layer is one job for each phase, with one segment.

#ifndef KILN_LIB_GPU_IGEMM_MAPPING_H_
#define KILN_LIB_GPU_IGEMM_MAPPING_H_

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kiln/internal/shape.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {

// A grid's threads must stay below 2^32, and a workgroup has at most 2^9.
inline constexpr int64_t kMaxJobTiles = int64_t{1} << 22;

inline constexpr int64_t kMaxSegments = int64_t{1} << 30;
inline constexpr Limit kSegmentsLimit = {
    "segments", "the kernel counts a sum's 2 GiB windows in 31 bits"};

// The most rows and columns that a job may have, where an input is repacked a
// slab at a time (lib/gpu/repack/repacking.h).
struct Slab {
  static constexpr int64_t kWhole = std::numeric_limits<int64_t>::max();

  bool CutsRows() const { return rows[kRowAxis] != kWhole; }
  bool CutsColumns() const { return columns != kWhole; }

  kernels::PerAxis rows = {kWhole, kWhole, kWhole, kWhole, kWhole};
  int64_t columns = kWhole;
};

// How the rows and K are numbered. It depends on a kernel's loads, but not on
// its tile.
struct IgemmLayout {
  IndexLayout rows;  // Its box is a job's, and is set with the tile.
  IndexLayout k;     // Its box is a segment's.
  ContiguousRange a_contiguous;  // If A's load is wide.
  ContiguousRange b_contiguous;  // If B's load is along K.

  int64_t segments = 0;
  int64_t step = 0;   // Its elements of K.
  int64_t steps = 0;  // Of a segment.
  // The steps of a channel loop, on average. 1 if there is no such loop.
  int64_t channel_loop = 1;
  // Whether chunks often overhang their range, and are moved back inside.
  bool shifts_a = false;
  bool shifts_b = false;
};

// The sizes are those of the largest job of the largest phase.
struct IgemmMapping : IgemmLayout {
  // Jobs share a launch only if they read the same slabs.
  int64_t slabs() const { return std::max(a_slabs, b_slabs); }
  int64_t JobsOfSlab() const { return slabs() == 1 ? jobs : jobs / slabs(); }
  int64_t JobsInLaunch() const {
    return std::min<int64_t>(JobsOfSlab(), gpu::kMaxJobs);
  }

  gpu::IgemmShape kernel = {};
  // Whether jobs walk a filter backwards where that makes A's offsets ascend.
  bool taps_ascend = false;

  int64_t columns = 0;
  int64_t groups = 0;
  int64_t tiles = 0;
  int64_t jobs = 0;  // Their count, in all phases.
  // How often each input's slab changes, counting the first.
  int64_t a_slabs = 1;
  int64_t b_slabs = 1;
};

// How far A moves, in elements, with each dim of an index. `steps` is the
// Correlation's row_step or k_step.
PerDim<Wide> AStrides(const kernels::Correlation& correlation,
                      const DimOrder& order, const kernels::PerAxis& steps);

// Works out once what does not depend on the kernel. Nothing that affects the
// order of a forward or backward-data sum depends on the batch.
class IgemmMapper {
 public:
  // The request must outlive this.
  explicit IgemmMapper(const Request& request, const Slab& slab = {});

  // Whether the tensors' strides, and any zero point, allow the kernel's loads.
  // Two gathers suit any.
  bool Allows(const gpu::IgemmShape& kernel) const {
    const bool is_plain = !shape_.a_is_unsigned && shape_.zero_point == 0;
    return OptionFor(kernel) >= 0 && (is_plain || kernel.TakesZeroPoint());
  }

  // Requires a kernel that is allowed.
  IgemmMapping Map(const gpu::IgemmShape& kernel) const;

  // Winograd takes the same jobs. It gathers both inputs, and needs the dims in
  // the order of kernels/gpu/winograd/arguments.h.
  IgemmMapping MapForWinograd() const;

 private:
  // What one order of K's dims would give.
  struct KOption {
    DimOrder order;
    PerDim<int64_t> sizes = {};
    PerDim<int64_t> segment = {};
    // Of each input's window, for its other index.
    Wide a_bytes_left = 0;
    Wide b_bytes_left = 0;
    // The ranges that loads along K could follow.
    std::optional<ContiguousRange> a_contiguous;
    std::optional<ContiguousRange> b_contiguous;
  };

  // The sizes of a job.
  struct JobBox {
    PerDim<int64_t> rows;
    int64_t columns;
  };

  static constexpr size_t kLoadKinds = 3;
  static size_t LoadsIndex(gpu::Load a, gpu::Load b) {
    return static_cast<size_t>(a) * kLoadKinds + static_cast<size_t>(b);
  }

  // The first of k_options_ that suits the kernel, or -1.
  int OptionFor(const gpu::IgemmShape& kernel) const {
    return kernel.IsLarge()
               ? order_for_whole_chunks_
               : orders_for_loads_[LoadsIndex(kernel.a_load, kernel.b_load)];
  }

  KOption StudyK(const DimOrder& order) const;
  void CutIntoSegments(KOption& option) const;
  bool CanFollowAlongK(const KOption& option,
                       const std::optional<ContiguousRange>& range) const;
  std::optional<ContiguousRange> FindRowRange() const;
  bool FillsChunk(const DimOrder& order, const ContiguousRange& range) const;
  bool Suits(const KOption& option, gpu::Load a, gpu::Load b) const;
  bool HasWholeChunks(const KOption& option) const;

  void LayOut(const KOption& option, IgemmMapping& mapping) const;
  void CutIntoJobs(const KOption& option, int64_t max_groups,
                   IgemmMapping& mapping) const;
  JobBox FitJob(const KOption& option, const IgemmMapping& mapping) const;

  const Shape& shape_;
  const kernels::Correlation& largest_;
  const Slab slab_;
  const gpu::Family family_;
  const int64_t phases_;
  const int64_t chunk_;  // In elements.
  // Whether only the size of the grid could force a cut.
  const bool is_small_;
  std::array<bool, kernels::kAxes> has_border_ = {};
  DimOrder row_order_;
  std::optional<ContiguousRange> row_contiguous_;
  std::array<KOption, 2> k_options_;  // A's own order first.
  // For each pair of loads, the first of those that suits it, or -1.
  std::array<int8_t, kLoadKinds * kLoadKinds> orders_for_loads_;
  int order_for_whole_chunks_ = -1;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_IGEMM_MAPPING_H_

// A Composable Kernel instance string of a perf-db, as typed fields.

#ifndef KILN_TABLES_CK_INSTANCE_H_
#define KILN_TABLES_CK_INSTANCE_H_

#include <compare>
#include <cstdint>

namespace kiln::tables {

enum class CkFamily : uint8_t {
  kNone,
  kForwardXdl,
  kForwardXdlV3,
  kForwardXdlV3MergedGroups,
  kForwardWmmaV3,
  kForwardWmma,
  kForwardWmmaV3LargeTensor,
  kBackwardDataWmma,
  kBackwardDataWmmaV3,
  kBackwardWeightsWmmaV3,
  kBackwardWeightsTwoStageWmmaV3,
  kBackwardWeightsExplicit,
};

enum class CkSpecialization : uint8_t {
  kDefault,
  kFilter1x1Stride1Pad0,
  kFilter1x1Pad0,
  kFilter3x3,
  kOddChannels,
  kPaddedGemm,
};

enum class CkScheduler : uint8_t { kUnstated, kIntrawave, kInterwave };

// A number that the family's string does not give is 0. A and B are the GEMM's
// operands.
struct CkInstance {
  CkFamily family = CkFamily::kNone;
  CkSpecialization specialization = CkSpecialization::kDefault;
  CkScheduler scheduler = CkScheduler::kUnstated;
  // Threads of a workgroup. The Xdl families count 64 to a wave on any device.
  int32_t threads = 0;
  // The workgroup's GEMM tile.
  int32_t m = 0;
  int32_t n = 0;
  int32_t k = 0;
  // The matrix instruction's tile, and how many of those a wave holds.
  int32_t instruction_m = 0;
  int32_t instruction_n = 0;
  int32_t repeat_m = 0;
  int32_t repeat_n = 0;
  // Elements in one global load or store.
  int32_t vector_a = 0;
  int32_t vector_b = 0;
  int32_t vector_out = 0;
  // Innermost run along K. Families with a single value give it as `k1_a`.
  int32_t k1_a = 0;
  int32_t k1_b = 0;
  // Whether the operand goes through LDS, and the elements in one write there.
  int32_t a_in_lds = 0;
  int32_t b_in_lds = 0;
  int32_t lds_write_a = 0;
  int32_t lds_write_b = 0;
  // Widths of the layout-transposing pass.
  int32_t transpose_in = 0;
  int32_t transpose_out = 0;
  // Tiles of a wave in each pass of the output stage.
  int32_t shuffle_m = 0;
  int32_t shuffle_n = 0;
  int32_t pipeline_version = 0;
  int32_t prefetch_stages = 0;
  // Convolution groups folded into one GEMM.
  int32_t merged_groups = 0;

  friend constexpr auto operator<=>(const CkInstance&,
                                    const CkInstance&) = default;
};

}  // namespace kiln::tables

#endif  // KILN_TABLES_CK_INSTANCE_H_

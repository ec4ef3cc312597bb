// What the perf-dbs say of one problem on one architecture.

#ifndef KILN_TABLES_RECORD_H_
#define KILN_TABLES_RECORD_H_

#include <array>
#include <cstddef>
#include <cstdint>

namespace kiln::tables {

// MIOpen's implicit GEMM solvers, by where their kernels come from. For any one
// problem, MIOpen has at most one solver of each kind.
enum class GemmKind : uint8_t {
  kGroupedCk,    // ConvHipImplicitGemm[3D]Group...Xdlops
  kUngroupedCk,  // ConvHipImplicitGemm{Fwd,Bwd}Xdlops
  kAssembly,     // ConvAsmImplicitGemmGTCDynamic...
};
inline constexpr size_t kGemmKindCount = 3;

// The entry of one of those solvers, in Kiln's terms.
struct GemmEntry {
  constexpr bool empty() const { return rows == 0; }
  friend constexpr bool operator==(const GemmEntry&,
                                   const GemmEntry&) = default;

  // The tile, which need not be one that Kiln has.
  uint16_t rows = 0;
  uint16_t columns = 0;
  // Split-K is given as a count of slices, or as the workgroups that the slices
  // should put on each CU. If both are 0, the cost model chooses.
  uint16_t slices = 0;
  uint16_t workgroups_per_cu = 0;
};

// A field that is 0 or empty says nothing.
struct Record {
  // `n_groups` of MIOpen's two Winograd solvers.
  int32_t winograd_f2x3_groups = 0;
  int32_t winograd_f3x2_groups = 0;
  std::array<GemmEntry, kGemmKindCount> gemm = {};  // Indexed by GemmKind.
  uint32_t tuned_offset = 0;                        // See Table::Tuned.
};

}  // namespace kiln::tables

#endif  // KILN_TABLES_RECORD_H_

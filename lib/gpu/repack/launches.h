// The launches of a run that repacks: the copies, and between them the implicit
// GEMM's jobs, which read them.

#ifndef KILN_LIB_GPU_REPACK_LAUNCHES_H_
#define KILN_LIB_GPU_REPACK_LAUNCHES_H_

#include <cstdint>

#include "absl/status/status.h"
#include "kiln/internal/choice.h"
#include "lib/core/arguments.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/repack/repacking.h"

namespace kiln::internal {

// The workspace holds A's slab, B's slab, and then the slices of a split sum.
// `config` has the implicit GEMM's fields. Stops at the first error.
absl::Status ForEachRepackedLaunch(const Repacking& repacking,
                                   const Config& config,
                                   const Arguments& arguments,
                                   LaunchVisitor visit);

// Prepared weights are all of B's slabs, one after the other. These require a
// repacking that copies B.
int64_t PreparedBytes(const Repacking& repacking);
absl::Status ForEachPreparingLaunch(const Repacking& repacking, const void* w,
                                    uint64_t prepared, LaunchVisitor visit);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_REPACK_LAUNCHES_H_

// Writes out the jobs of an IgemmMapping, as the kernel reads them.

#ifndef KILN_LIB_GPU_IGEMM_JOBS_H_
#define KILN_LIB_GPU_IGEMM_JOBS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kiln/internal/shape.h"
#include "lib/core/arguments.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/placement.h"

namespace kiln::internal {

// The part of the GEMM that a job computes. The columns are the last dim.
struct JobBoxes {
  Box rows;
  Box columns;
};

using JobVisitor =
    absl::FunctionRef<absl::Status(const gpu::Job&, const JobBoxes&)>;

// Stops at the first error. The jobs have no `partial_sums` yet. Phases count
// fastest, since they read the same input.
absl::Status ForEachJob(const Shape& shape, const IgemmMapping& mapping,
                        int32_t slices, const Arguments& arguments,
                        JobVisitor visit);

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_IGEMM_JOBS_H_

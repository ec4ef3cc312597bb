// The buffer of PreparedWeights: a header that names its packing, and then
// the solver's words, which start at a cache line if the buffer does.

#ifndef KILN_LIB_CPU_PREPARED_WEIGHTS_H_
#define KILN_LIB_CPU_PREPARED_WEIGHTS_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/cpu/kernel_set.h"
#include "kiln/plan.h"
#include "lib/cpu/workers.h"

namespace kiln::internal {

// A hash of how a CPU plan packs or transforms its weights. Plans with the same
// one prepare the same bytes, as those of one layer often do at several image
// sizes.
uint64_t PackingOf(const Plan& plan);

absl::StatusOr<size_t> PreparedSize(const Plan& plan);

// `kernels` is as for RunOnCpu.
absl::Status PrepareOnCpu(const cpu::KernelSet& kernels, const Plan& plan,
                          const void* w, void* prepared, size_t size,
                          Workers& workers);

// Returns the solver's words, if the buffer was prepared with this plan's
// packing.
absl::StatusOr<const void*> OpenPrepared(const Plan& plan, const void* prepared,
                                         size_t size);

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_PREPARED_WEIGHTS_H_

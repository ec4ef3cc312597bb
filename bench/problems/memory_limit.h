#ifndef KILN_BENCH_PROBLEMS_MEMORY_LIMIT_H_
#define KILN_BENCH_PROBLEMS_MEMORY_LIMIT_H_

#include "absl/status/status.h"
#include "bench/reference/operations/spec.h"
#include "kiln/plan.h"

namespace kiln::bench {

// Gives kResourceExhausted if the plan's tensors and workspace exceed the
// memory that is free on this machine or allowed to its container. Linux would
// grant such an allocation, and then kill the process for touching it.
absl::Status CheckFitsInMemory(const Plan& plan);
// The same for a valid operation, with the reference's copies in fp64.
absl::Status CheckFitsInMemory(const reference::OperationSpec& spec);

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_MEMORY_LIMIT_H_

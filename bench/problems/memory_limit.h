#ifndef KILN_BENCH_PROBLEMS_MEMORY_LIMIT_H_
#define KILN_BENCH_PROBLEMS_MEMORY_LIMIT_H_

#include "absl/status/status.h"
#include "kiln/plan.h"

namespace kiln::bench {

// Gives kResourceExhausted if the plan's tensors and workspace exceed the
// memory that is free on this machine or allowed to its container. Linux would
// grant such an allocation, and then kill the process for touching it.
absl::Status CheckFitsInMemory(const Plan& plan);

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_MEMORY_LIMIT_H_

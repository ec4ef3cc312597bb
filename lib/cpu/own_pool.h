#ifndef KILN_LIB_CPU_OWN_POOL_H_
#define KILN_LIB_CPU_OWN_POOL_H_

#include <memory>

#include "absl/status/statusor.h"
#include "kiln/thread_pool.h"

namespace kiln::internal {

// A pool of `size` - 1 new threads and the caller's. It takes one Run at a
// time.
absl::StatusOr<std::unique_ptr<ThreadPool>> StartOwnPool(int size);

// How many CPUs the calling thread may run on.
int AvailableCpus();

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_OWN_POOL_H_

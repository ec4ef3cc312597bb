#ifndef KILN_BENCH_SUITES_ALLOCATION_COUNT_H_
#define KILN_BENCH_SUITES_ALLOCATION_COUNT_H_

#include <cstdint>

namespace kiln::bench {

// Calls of any operator new so far, on all threads. Linking this replaces them.
int64_t AllocationCount();

}  // namespace kiln::bench

#endif  // KILN_BENCH_SUITES_ALLOCATION_COUNT_H_

#ifndef KILN_BENCH_REFERENCE_OPERATIONS_VERIFY_H_
#define KILN_BENCH_REFERENCE_OPERATIONS_VERIFY_H_

#include "bench/reference/operations/data.h"
#include "bench/reference/verify.h"

namespace kiln::reference {

// Judges every element of every output after one run, and checks that the gaps
// still hold poison.
Verdict Verify(const OperationData& data);

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_OPERATIONS_VERIFY_H_

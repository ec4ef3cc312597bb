// Each operation by its definition, in fp64. It shares nothing with the
// library's traversals or formulas.

#ifndef KILN_BENCH_REFERENCE_OPERATIONS_EXACT_H_
#define KILN_BENCH_REFERENCE_OPERATIONS_EXACT_H_

#include <map>
#include <string>
#include <vector>

#include "bench/reference/fusion.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/operations/spec.h"

namespace kiln::reference {

// By the outputs' names, and in the order of Values. These come before an
// output's alpha and beta.
using ExactOutputs = std::map<std::string, std::vector<Bounded>>;
ExactOutputs ExactOutputsOf(const OperationData& data);

// For a backward max pooling: the position of any one tap of each window.
Values SomeIndexes(const OperationSpec& spec);

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_OPERATIONS_EXACT_H_

// Seeded random operations over Kiln's whole scope.

#ifndef KILN_TESTS_SUPPORT_RANDOM_OPERATION_H_
#define KILN_TESTS_SUPPORT_RANDOM_OPERATION_H_

#include <cstdint>
#include <string>

#include "bench/reference/operations/data.h"
#include "bench/reference/operations/spec.h"
#include "tests/support/random_problem.h"

namespace kiln::test {

// A valid one whose x has at most `most` elements. Half are as networks have
// them. In the others, each tensor has its own type and layout, with gaps or
// repeats, and the outputs blend.
reference::OperationSpec RandomOperation(Random& random,
                                         reference::OperationKind kind,
                                         int64_t most);

// Each kind in turn.
inline reference::OperationKind NthKind(int n) {
  return static_cast<reference::OperationKind>(n %
                                               reference::kOperationKindCount);
}

// The bytes of all the outputs, gaps included.
std::string OutputBytes(const reference::OperationData& data);

}  // namespace kiln::test

#endif  // KILN_TESTS_SUPPORT_RANDOM_OPERATION_H_

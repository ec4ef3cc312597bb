// The numbers of MIOpen's convolution solvers, which its logs and its driver
// use in place of their names.

#ifndef KILN_LIB_DISPATCH_MIOPEN_SOLVERS_H_
#define KILN_LIB_DISPATCH_MIOPEN_SOLVERS_H_

#include <string_view>

namespace kiln::internal {

// For example, "ConvDirectNaiveConvFwd" for 85. It is empty if Kiln has no
// equivalent of the solver with that number.
std::string_view MiopenSolverName(int number);

}  // namespace kiln::internal

#endif  // KILN_LIB_DISPATCH_MIOPEN_SOLVERS_H_

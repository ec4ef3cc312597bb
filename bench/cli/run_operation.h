#ifndef KILN_BENCH_CLI_RUN_OPERATION_H_
#define KILN_BENCH_CLI_RUN_OPERATION_H_

#include <ostream>
#include <string_view>

#include "absl/status/statusor.h"
#include "bench/cli/harness.h"
#include "bench/problems/operation_command.h"

namespace kiln::bench {

// As RunCommand, for `pool`, `bnorm`, `softmax` and `activ`.
absl::StatusOr<bool> RunOperationCommand(Harness& harness,
                                         const OperationCommand& command,
                                         std::string_view heading,
                                         std::ostream& out);

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_RUN_OPERATION_H_

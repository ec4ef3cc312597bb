// What a `pool`, `bnorm`, `softmax` or `activ` command line asks for.

#ifndef KILN_BENCH_PROBLEMS_OPERATION_COMMAND_H_
#define KILN_BENCH_PROBLEMS_OPERATION_COMMAND_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/problems/flags.h"
#include "bench/reference/operations/spec.h"
#include "kiln/target.h"

namespace kiln::bench {

struct OperationCommand {
  Flags flags;
  Target target;
  // The forward pass, the backward one, or both. They are checked only when
  // their tensors are made.
  std::vector<reference::OperationSpec> passes;
};

// Whether `word` is one of those four, with the suffix of a type.
bool IsOperationName(std::string_view word);

// For both, the name must be one of those.
std::string OperationFlagHelp(std::string_view name);
absl::StatusOr<OperationCommand> ParseOperationCommand(
    std::span<const std::string> arguments);

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_OPERATION_COMMAND_H_

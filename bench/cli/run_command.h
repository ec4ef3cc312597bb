// Runs, times and verifies what one `conv` command asks for.

#ifndef KILN_BENCH_CLI_RUN_COMMAND_H_
#define KILN_BENCH_CLI_RUN_COMMAND_H_

#include <ostream>
#include <string_view>

#include "absl/status/statusor.h"
#include "bench/cli/harness.h"
#include "bench/problems/command.h"

namespace kiln::bench {

// Returns whether every direction verified. Prints `heading` and then
// MIOpenDriver's lines to `out`, and progress to `log`. If a direction cannot
// be planned or does not fit in memory, nothing is allocated or printed.
absl::StatusOr<bool> RunCommand(Harness& harness, const Command& command,
                                std::string_view heading, std::ostream& out,
                                std::ostream& log);

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_RUN_COMMAND_H_

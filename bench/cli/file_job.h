// The arguments of a command that works through a FILE of problems.

#ifndef KILN_BENCH_CLI_FILE_JOB_H_
#define KILN_BENCH_CLI_FILE_JOB_H_

#include <ostream>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/problems/command.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/flags.h"
#include "bench/problems/problem_file.h"

namespace kiln::bench {

struct FileJob {
  std::string path;
  ProblemReader problems;
  std::vector<std::string> overrides;  // These override each line's flags.
  Flags flags;                         // The overrides, parsed.
  Settings settings;
};

absl::StatusOr<FileJob> OpenFileJob(std::span<const std::string> arguments);

// Calls `run` with each problem's command, or with why it has none. Before that
// it prints the problem's number and text to `out`, so that a fault at a guard
// page shows whose it was. At the end it prints the reader's notes to `log`.
// It stops at the first error of `run`, and when `out` cannot be written.
absl::Status RunEachProblem(
    FileJob& job, std::ostream& out, std::ostream& log,
    absl::FunctionRef<absl::Status(const FileProblem&, absl::StatusOr<Command>)>
        run);

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_FILE_JOB_H_

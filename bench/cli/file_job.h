// The arguments of a command that works through a FILE of problems.

#ifndef KILN_BENCH_CLI_FILE_JOB_H_
#define KILN_BENCH_CLI_FILE_JOB_H_

#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/problems/command.h"
#include "bench/problems/flags.h"
#include "bench/problems/problem_file.h"

namespace kiln::bench {

struct FileJob {
  std::string path;
  std::vector<FileProblem> problems;
  std::vector<std::string> overrides;  // These override each line's flags.
  Flags flags;                         // The overrides, parsed.
  Settings settings;
};

absl::StatusOr<FileJob> ReadFileJob(std::span<const std::string> arguments);

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_FILE_JOB_H_

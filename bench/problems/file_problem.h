// One problem of a file: a command, a database's record, or a line that could
// not be read.

#ifndef KILN_BENCH_PROBLEMS_FILE_PROBLEM_H_
#define KILN_BENCH_PROBLEMS_FILE_PROBLEM_H_

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "bench/problems/command.h"

namespace kiln::bench {

struct FileProblem {
  // The line's command, with `overrides` after its own flags.
  absl::StatusOr<Command> Parse(
      std::span<const std::string> overrides = {}) const;

  int64_t line = 0;
  // From the base name on, or why the line could not be read.
  absl::StatusOr<std::string> text;
  std::string comment = {};  // What follows a '#'.
  std::string note = {};     // For the user, about how the line was read.
  // Whether MIOpen's logger wrote it. Then its -S only says what MIOpen ran.
  // Parse keeps that solver where Kiln's counterpart can serve the problem on
  // the target, and otherwise leaves the choice to Kiln.
  bool is_logged = false;
};

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_FILE_PROBLEM_H_

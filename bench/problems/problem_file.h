// Reads a file of problems: driver commands, a MIOpen log, a perf-db, a
// find-db, or any mix of them.

#ifndef KILN_BENCH_PROBLEMS_PROBLEM_FILE_H_
#define KILN_BENCH_PROBLEMS_PROBLEM_FILE_H_

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/problems/command.h"
#include "tables/text_file.h"

namespace kiln::bench {

struct FileProblem {
  // The line's command, with `overrides` after its own flags.
  absl::StatusOr<Command> Parse(
      std::span<const std::string> overrides = {}) const;

  int64_t line = 0;
  // From the base name on, or why the line could not be read.
  absl::StatusOr<std::string> text;
  std::string comment;  // What follows a '#'.
};

// In a log, lines with no convolution are passed over. Anywhere else they
// become problems with an error.
std::vector<FileProblem> FindProblems(std::span<const tables::Line> lines);

// `path` may be "-". A file with no problem is an error.
absl::StatusOr<std::vector<FileProblem>> ReadProblemFile(
    const std::string& path);

// `bazel run` starts a program among its own files. This moves to where the
// user typed the command, so that relative paths mean what they seem to.
void ReturnToUsersDirectory();

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_PROBLEM_FILE_H_

// Reads a file of problems: driver commands, a MIOpen log, a perf-db, a
// find-db, or any mix of them.

#ifndef KILN_BENCH_PROBLEMS_PROBLEM_FILE_H_
#define KILN_BENCH_PROBLEMS_PROBLEM_FILE_H_

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/problem_finder.h"
#include "tables/text_file.h"
#include "tables/text_source.h"

namespace kiln::bench {

// Hands out a file's problems one at a time. Its memory does not grow with the
// file.
class ProblemReader {
 public:
  // `path` may be "-".
  static absl::StatusOr<ProblemReader> Open(const std::string& path);

  // `path` is only for messages.
  ProblemReader(std::string path, tables::TextSource source);

  // Gives nothing at the end. Check `status` then.
  std::optional<FileProblem> Next();

  // An error if the file could not be read to its end, or has no problem.
  const absl::Status& status() const { return status_; }

  // How many problems are left, if reading a little ahead can tell. It does not
  // wait for a pipe.
  std::optional<size_t> CountAhead();

  // Whole lines for the user, about what was corrected or passed over so far.
  std::string Notes() const;

 private:
  void ReadLine();

  std::string path_;
  tables::LineReader lines_;
  ProblemFinder finder_;
  absl::Status status_;
  bool has_ended_ = false;
  bool is_binary_ = false;
};

// All the problems at once, for the short lists of benchmarks and tests. It
// prints the reader's notes on standard error.
absl::StatusOr<std::vector<FileProblem>> ReadProblemFile(
    const std::string& path);

// `bazel run` starts a program among its own files. This moves to where the
// user typed the command, so that relative paths mean what they seem to.
void ReturnToUsersDirectory();

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_PROBLEM_FILE_H_

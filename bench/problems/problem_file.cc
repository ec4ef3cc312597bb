#include "bench/problems/problem_file.h"

#include <cstddef>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bench/problems/file_problem.h"
#include "tables/text_file.h"
#include "tables/text_source.h"

namespace kiln::bench {
namespace {

absl::Status Named(const std::string& path, const absl::Status& status) {
  return {status.code(), absl::StrCat(path, ": ", status.message())};
}

}  // namespace

absl::StatusOr<ProblemReader> ProblemReader::Open(const std::string& path) {
  absl::StatusOr<tables::TextSource> source = tables::TextSource::Open(path);
  if (!source.ok()) return Named(path, source.status());
  return ProblemReader(path, *std::move(source));
}

ProblemReader::ProblemReader(std::string path, tables::TextSource source)
    : path_(std::move(path)), lines_(std::move(source)) {}

void ProblemReader::ReadLine() {
  if (std::optional<tables::Line> line = lines_.Next()) {
    finder_.Add(*std::move(line));
    return;
  }
  has_ended_ = true;
  finder_.Finish();
  // A binary file gets one error, and not one for each of its "lines".
  is_binary_ = lines_.has_seen_null_byte() && !finder_.has_found_any();
  absl::Status status = lines_.status();
  if (is_binary_) {
    status.Update(absl::InvalidArgumentError(
        "this is not text: it holds null bytes, and no convolution"));
  } else if (!finder_.has_found_any() && finder_.size() == 0) {
    status.Update(
        absl::InvalidArgumentError("there is no convolution in this file"));
  }
  if (!status.ok()) status_ = Named(path_, status);
}

std::optional<FileProblem> ProblemReader::Next() {
  while (!is_binary_) {
    std::optional<FileProblem> problem = finder_.Take();
    if (problem.has_value() || has_ended_) return problem;
    ReadLine();
  }
  return std::nullopt;
}

std::optional<size_t> ProblemReader::CountAhead() {
  while (lines_.has_known_size() && !has_ended_ && !finder_.is_full()) {
    ReadLine();
  }
  if (!has_ended_) return std::nullopt;
  return finder_.size();
}

std::string ProblemReader::Notes() const {
  std::string lines;
  for (const std::string& note : finder_.Notes()) {
    absl::StrAppend(&lines, "note: ", path_, ": ", note, "\n");
  }
  return lines;
}

absl::StatusOr<std::vector<FileProblem>> ReadProblemFile(
    const std::string& path) {
  absl::StatusOr<ProblemReader> reader = ProblemReader::Open(path);
  if (!reader.ok()) return reader.status();
  std::vector<FileProblem> problems;
  while (std::optional<FileProblem> problem = reader->Next()) {
    problems.push_back(*std::move(problem));
  }
  std::cerr << reader->Notes();
  if (!reader->status().ok()) return reader->status();
  return problems;
}

void ReturnToUsersDirectory() {
  if (const char* directory = std::getenv("BUILD_WORKING_DIRECTORY")) {
    // After a failure, the error for a path names it all the same.
    std::error_code ignored;
    std::filesystem::current_path(directory, ignored);
  }
}

}  // namespace kiln::bench

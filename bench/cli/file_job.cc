#include "bench/cli/file_job.h"

#include <cstddef>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bench/problems/command.h"
#include "bench/problems/flags.h"
#include "bench/problems/problem_file.h"
#include "lib/dispatch/dispatch.h"

namespace kiln::bench {

absl::StatusOr<FileJob> ReadFileJob(std::span<const std::string> arguments) {
  Flags flags;
  std::vector<size_t> words;
  absl::Status parsed = ParseFlags(arguments, flags, &words);
  if (!parsed.ok()) return parsed;
  if (words.size() != 1) {
    return absl::InvalidArgumentError(
        absl::StrCat("expected one FILE, or - for standard input, but found ",
                     words.size()));
  }
  absl::StatusOr<Settings> settings = ReadSettings(flags);
  if (!settings.ok()) return settings.status();
  // A wrong solver, field or target is one mistake, not one for each line.
  absl::Status known = internal::CheckPolicy(
      internal::BuiltinCatalog(), settings->target, settings->policy);
  if (!known.ok()) return known;

  const std::string& path = arguments[words[0]];
  absl::StatusOr<std::vector<FileProblem>> problems = ReadProblemFile(path);
  if (!problems.ok()) return problems.status();
  std::vector<std::string> overrides(arguments.begin(), arguments.end());
  overrides.erase(overrides.begin() + static_cast<ptrdiff_t>(words[0]));
  return FileJob{path, *std::move(problems), std::move(overrides),
                 std::move(flags), *std::move(settings)};
}

}  // namespace kiln::bench

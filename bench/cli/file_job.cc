#include "bench/cli/file_job.h"

#include <cstddef>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/problems/command.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/flags.h"
#include "bench/problems/problem_file.h"
#include "lib/dispatch/dispatch.h"

namespace kiln::bench {

absl::StatusOr<FileJob> OpenFileJob(std::span<const std::string> arguments) {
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
  absl::StatusOr<ProblemReader> problems = ProblemReader::Open(path);
  if (!problems.ok()) return problems.status();
  std::vector<std::string> overrides(arguments.begin(), arguments.end());
  overrides.erase(overrides.begin() + static_cast<ptrdiff_t>(words[0]));
  return FileJob{path, *std::move(problems), std::move(overrides),
                 std::move(flags), *std::move(settings)};
}

absl::Status RunEachProblem(
    FileJob& job, std::ostream& out, std::ostream& log,
    absl::FunctionRef<absl::Status(const FileProblem&, absl::StatusOr<Command>)>
        run) {
  const std::optional<size_t> count = job.problems.CountAhead();
  const std::string total = count.has_value() ? absl::StrCat(*count) : "?";
  for (size_t number = 1; out.good(); ++number) {
    const std::optional<FileProblem> problem = job.problems.Next();
    if (!problem.has_value()) break;
    out << absl::StrFormat("[%d/%s] %s\n", number, total,
                           problem->text.value_or(""));
    absl::StatusOr<Command> command = problem->Parse(job.overrides);
    if (command.ok() && !command->note.empty()) {
      out << absl::StrFormat("%s:%d: note: %s\n", job.path, problem->line,
                             command->note);
    }
    out << std::flush;
    absl::Status status = run(*problem, std::move(command));
    if (!status.ok()) return status;
  }
  log << job.problems.Notes();
  return job.problems.status();
}

}  // namespace kiln::bench

#include "bench/problems/file_problem.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "bench/problems/command.h"
#include "bench/problems/flags.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"

namespace kiln::bench {
namespace {

bool NamesSolver(std::span<const std::string> overrides) {
  Flags flags;
  flags.solution.clear();
  ParseFlags(overrides, flags).IgnoreError();
  return !flags.solution.empty();
}

void KeepLoggedSolverIfItServes(Command& command) {
  Policy& policy = command.settings.policy;
  command.has_logged_solver = std::ranges::all_of(
      command.convolutions, [&](const Convolution& convolution) {
        return Plan::Create(convolution, command.settings.target, policy).ok();
      });
  if (command.has_logged_solver) return;
  absl::StrAppend(
      &command.note, command.note.empty() ? "" : "; ", "the logged -S ",
      policy.solver,
      " is ignored, since no equivalent solver serves this problem on ",
      command.settings.target.architecture());
  policy.solver.clear();
}

}  // namespace

absl::StatusOr<Command> FileProblem::Parse(
    std::span<const std::string> overrides) const {
  if (!text.ok()) return text.status();
  std::vector<std::string> arguments = absl::StrSplit(*text, ' ');
  // A last flag with no value must not take the first override for one.
  if (ParseCommandFlags(arguments).ok()) {
    arguments.insert(arguments.end(), overrides.begin(), overrides.end());
  }
  absl::StatusOr<Command> command = ParseCommand(arguments);
  if (!command.ok()) {
    if (note.empty()) return command;
    return absl::Status(command.status().code(),
                        absl::StrCat(command.status().message(), "; ", note));
  }
  command->note = note;
  // The logger writes only numbers. A name is someone's own choice.
  if (uint64_t number = 0;
      is_logged && absl::SimpleAtoi(command->settings.policy.solver, &number) &&
      !NamesSolver(overrides)) {
    KeepLoggedSolverIfItServes(*command);
  }
  return command;
}

}  // namespace kiln::bench

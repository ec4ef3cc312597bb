#include "bench/cli/driver.h"

#include <algorithm>
#include <cstdint>
#include <iostream>
#include <map>
#include <optional>
#include <ostream>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bench/cli/describe_plan.h"
#include "bench/cli/file_job.h"
#include "bench/cli/harness.h"
#include "bench/cli/run_command.h"
#include "bench/cli/run_operation.h"
#include "bench/cli/tune_command.h"
#include "bench/problems/command.h"
#include "bench/problems/file_problem.h"
#include "bench/problems/flags.h"
#include "bench/problems/operation_command.h"
#include "bench/problems/problem_file.h"
#include "bench/reference/operands.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "lib/client/plan_text.h"
#include "lib/core/enums.h"

namespace kiln::bench {
namespace {

using Arguments = std::span<const std::string>;

constexpr std::string_view kUsage =
    R"(Kiln's driver. It takes MIOpenDriver's flags, and prints its lines.

  driver conv [FLAGS]          run, time and verify a convolution in fp32
         convfp16, convbfp16, convint8   the same in another type
  driver CBAInfer -F 4 [FLAGS] the same forward, fused with bias and activation
  driver pool, bnorm, softmax, activ [FLAGS]   the other operations; add fp16 or
                               bfp16 for those types, and --help for their flags
  driver explain conv [FLAGS]  show the plan, and each solver's cost or refusal
  driver plan FILE [FLAGS]     print each problem's plan as a line of JSON
  driver replay FILE [FLAGS]   run and verify each problem once
  driver tune FILE [FLAGS]     time each configuration; write a perf-db for tables/

FILE holds driver commands, a MIOpen log, a perf-db or a find-db; - is standard
input. FLAGS override each line's own. Write them as -n 4, --batchsize 4 or
--batchsize=4. The exit status is 0 for success, 1 for a failed verification or
line, and 2 for bad arguments.

Example: driver conv -n 8 -c 64 -H 56 -W 56 -k 64 -y 3 -x 3 -p 1 -q 1 -F 1 -t 1
)";

// In each subcommand, false means that a check or a line failed, and an error
// that the arguments were bad.

std::string Heading(Arguments arguments) {
  return absl::StrCat("MIOpenDriver ", absl::StrJoin(arguments, " "),
                      "\nPRNG seed: ", reference::kDefaultSeed, "\n");
}

absl::StatusOr<bool> Operate(Harness& harness, Arguments arguments,
                             std::ostream& out) {
  const absl::StatusOr<OperationCommand> command =
      ParseOperationCommand(arguments);
  if (!command.ok()) return command.status();
  return RunOperationCommand(harness, *command, Heading(arguments), out);
}

absl::StatusOr<bool> Convolve(Harness& harness, Arguments arguments,
                              std::ostream& out, std::ostream& log) {
  const absl::StatusOr<Command> command = ParseCommand(arguments);
  if (!command.ok()) return command.status();
  return RunCommand(harness, *command, Heading(arguments), out, log);
}

absl::StatusOr<bool> ExplainCommand(Arguments arguments, std::ostream& out) {
  // Flags may come before the base name too. A word after a flag is its value.
  std::vector<std::string> ordered(arguments.begin(), arguments.end());
  auto base = ordered.begin();
  while (ordered.end() - base > 2 && base->starts_with('-')) {
    base += base->find('=') == std::string::npos ? 2 : 1;
  }
  if (base != ordered.end()) std::rotate(ordered.begin(), base, base + 1);
  const absl::StatusOr<Command> command = ParseCommand(ordered);
  if (!command.ok()) return command.status();

  const Settings& settings = command->settings;
  absl::Status status;
  for (const Convolution& convolution : command->convolutions) {
    const absl::StatusOr<Problem> problem = Problem::Create(convolution);
    if (!problem.ok()) return problem.status();
    const absl::StatusOr<Plan> plan =
        Plan::Create(*problem, settings.target, settings.policy);
    out << Explain(*problem, settings, plan);
    status.Update(plan.status());
  }
  if (!status.ok()) return status;
  return true;
}

absl::StatusOr<bool> PlanFile(Arguments arguments, std::ostream& out,
                              std::ostream& log) {
  absl::StatusOr<FileJob> job = OpenFileJob(arguments);
  if (!job.ok()) return job.status();
  std::map<std::string_view, int64_t> counts;
  while (out.good()) {
    const std::optional<FileProblem> next = job->problems.Next();
    if (!next.has_value()) break;
    const FileProblem& problem = *next;
    std::string start = absl::StrCat(R"({"line": )", problem.line);
    if (problem.text.ok()) {
      absl::StrAppend(&start, R"(, "command": )", JsonString(*problem.text));
    }
    const auto print = [&](const absl::StatusOr<Plan>& plan,
                           std::string_view more) {
      ++counts[plan.ok() ? client::SourceName(*plan) : "failed"];
      out << start << more << ", "
          << (plan.ok() ? JsonMembers(*plan)
                        : R"("error": )" + JsonString(plan.status().message()))
          << "}\n";
    };
    const absl::StatusOr<Command> command = problem.Parse(job->overrides);
    if (!command.ok()) {
      print(command.status(), "");
      continue;
    }
    if (!command->note.empty()) {
      absl::StrAppend(&start, R"(, "note": )", JsonString(command->note));
    }
    for (const Convolution& convolution : command->convolutions) {
      print(Plan::Create(convolution, command->settings.target,
                         command->settings.policy),
            R"(, "direction": )" +
                JsonString(internal::Name(convolution.direction)));
    }
  }
  out << std::flush;
  log << job->problems.Notes();
  if (!job->problems.status().ok()) return job->problems.status();
  log << absl::StrFormat(
      "%d tuned, %d imported, %d model, %d forced, %d failed\n",
      counts["tuned"], counts["imported"], counts["model"], counts["forced"],
      counts["failed"]);
  return counts["failed"] == 0;
}

absl::StatusOr<bool> ReplayFile(Harness& harness, Arguments arguments,
                                std::ostream& out, std::ostream& log) {
  absl::StatusOr<FileJob> job = OpenFileJob(arguments);
  if (!job.ok()) return job.status();
  absl::Status runs = harness.CheckTarget(job->settings.target);
  if (!runs.ok()) return runs;
  job->overrides.insert(job->overrides.begin(), {"-i=1", "-t=0", "-o=0"});
  job->overrides.emplace_back("-V=1");

  int64_t passed = 0;
  int64_t failed = 0;
  int64_t skipped = 0;
  const auto replay = [&](const FileProblem& problem,
                          const absl::StatusOr<Command>& command) {
    const absl::StatusOr<bool> verified =
        command.ok() ? RunCommand(harness, *command, "", out, log)
                     : command.status();
    const absl::Status& status = verified.status();
    const bool skips =
        absl::IsUnimplemented(status) || absl::IsResourceExhausted(status);
    if (!status.ok()) {
      out << absl::StrFormat("%s:%d: %s: %s\n", job->path, problem.line,
                             skips ? "skipped" : "FAILED", status.message());
    }
    ++(skips ? skipped : verified.value_or(false) ? passed : failed);
    return absl::OkStatus();
  };
  absl::Status read = RunEachProblem(*job, out, log, replay);
  if (!read.ok()) return read;
  out << absl::StrFormat("%d passed, %d failed, %d skipped\n", passed, failed,
                         skipped);
  return failed == 0;
}

// Adds the harness's own target to arguments that have no --target. If they
// have one the harness is not asked, so that planning for a GPU does not need
// one.
absl::StatusOr<std::vector<std::string>> WithTarget(Harness& harness,
                                                    Arguments arguments) {
  std::vector<std::string> targeted(arguments.begin(), arguments.end());
  if (std::ranges::any_of(arguments, [](std::string_view argument) {
        return argument.substr(0, argument.find('=')) == "--target";
      })) {
    return targeted;
  }
  const absl::StatusOr<std::optional<Target>> own = harness.OwnTarget();
  if (!own.ok()) return own.status();
  if (const std::optional<Target>& target = *own; target.has_value()) {
    targeted.insert(targeted.begin() + 1,
                    "--target=" + client::TargetName(*target));
  }
  return targeted;
}

absl::StatusOr<bool> RunSubcommand(Harness& harness, Arguments arguments,
                                   std::ostream& out, std::ostream& log) {
  const auto asks_for_help = [](std::string_view argument) {
    return argument == "--help" || argument == "-h" || argument == "-?";
  };
  if (std::ranges::any_of(arguments, asks_for_help)) {
    out << kUsage
        << (IsOperationName(arguments[0]) ? OperationFlagHelp(arguments[0])
                                          : FlagHelp());
    return true;
  }
  if (arguments.empty()) {
    log << kUsage;
    return absl::InvalidArgumentError("expected a command; see --help");
  }
  if (arguments[0] == "--version") {
    out << "Kiln (version: " << kVersion << ")\n";
    return true;
  }
  const absl::StatusOr<std::vector<std::string>> targeted =
      WithTarget(harness, arguments);
  if (!targeted.ok()) return targeted.status();
  const Arguments rest = Arguments(*targeted).subspan(1);
  if (arguments[0] == "explain") return ExplainCommand(rest, out);
  if (arguments[0] == "plan") return PlanFile(rest, out, log);
  if (arguments[0] == "replay") return ReplayFile(harness, rest, out, log);
  if (arguments[0] == "tune") {
    absl::StatusOr<FileJob> job = OpenFileJob(rest);
    return job.ok() ? TuneFile(harness, *job, out, log) : job.status();
  }
  if (IsOperationName(arguments[0])) return Operate(harness, *targeted, out);
  return Convolve(harness, *targeted, out, log);
}

}  // namespace

int RunDriver(Harness& harness, Arguments arguments, std::ostream& out,
              std::ostream& log) {
  const absl::StatusOr<bool> passed =
      RunSubcommand(harness, arguments, out, log);
  if (!passed.ok()) {
    log << "error: " << passed.status().message() << "\n";
    return 2;
  }
  if (!out.flush()) {
    log << "error: could not write the output\n";
    return 1;
  }
  return *passed ? 0 : 1;
}

int DriverMain(Harness& harness, int argc, char** argv) {
  ReturnToUsersDirectory();
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  return RunDriver(harness, arguments, std::cout, std::cerr);
}

}  // namespace kiln::bench

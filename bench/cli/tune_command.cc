#include "bench/cli/tune_command.h"

#include <cmath>
#include <cstdint>
#include <ostream>
#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/cli/file_job.h"
#include "bench/cli/harness.h"
#include "bench/cli/progress.h"
#include "bench/problems/command.h"
#include "bench/problems/file_problem.h"
#include "bench/tuner/tuned_file.h"
#include "bench/tuner/tuner.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/core/empty_tensors.h"
#include "lib/core/enums.h"
#include "lib/dispatch/table_key.h"
#include "tables/file_name.h"
#include "tables/key.h"
#include "tables/key_parser.h"

namespace kiln::bench {
namespace {

using internal::Access;

absl::Status CheckJob(Harness& harness, const FileJob& job) {
  if (!harness.MeasuresTime()) {
    return absl::FailedPreconditionError(
        "the simulator measures no time; tune with //bench:driver or "
        "//bench:driver_hip");
  }
  if (job.settings.policy.batch_invariant) {
    return absl::InvalidArgumentError(
        "--batch_invariant plans take the records for a batch of 1; tune with "
        "-n 1");
  }
  return harness.CheckTarget(job.settings.target);
}

class Tuner {
 public:
  Tuner(Harness& harness, FileJob& job, std::string output,
        std::set<tables::Key> done, std::ostream& out, std::ostream& log)
      : harness_(harness),
        job_(job),
        output_(std::move(output)),
        done_(std::move(done)),
        out_(out),
        log_(log) {}

  absl::StatusOr<bool> Run() {
    absl::Status status = RunEachProblem(
        job_, out_, log_,
        [&](const FileProblem& problem, absl::StatusOr<Command> command) {
          return TuneLine(problem, std::move(command));
        });
    if (!status.ok()) return status;
    if (tuned_ > 0) {
      out_ << absl::StrFormat(
          "The cost model's choices take %.3f times as long (geometric "
          "mean).\n",
          std::exp(model_logs_ / static_cast<double>(tuned_)));
    }
    out_ << absl::StrFormat(
        "%d tuned, %d already in %s, %d failed, %d skipped\n", tuned_, kept_,
        output_, failed_, skipped_);
    return failed_ == 0;
  }

 private:
  // Fails only if the output cannot be written.
  absl::Status TuneLine(const FileProblem& problem,
                        absl::StatusOr<Command> command) {
    if (!command.ok()) {
      Report(problem, command.status());
      return absl::OkStatus();
    }
    // What MIOpen happened to run must not keep a faster solver from winning.
    if (command->has_logged_solver) command->settings.policy.solver.clear();
    for (const Convolution& convolution : command->convolutions) {
      absl::Status written = TuneOne(problem, *command, convolution);
      if (!written.ok()) return written;
    }
    return absl::OkStatus();
  }

  void Report(const FileProblem& problem, const absl::Status& status) {
    const bool skips =
        absl::IsUnimplemented(status) || absl::IsResourceExhausted(status);
    ++(skips ? skipped_ : failed_);
    out_ << absl::StrFormat("%s:%d: %s: %s\n", job_.path, problem.line,
                            skips ? "skipped" : "FAILED", status.message());
  }

  // The problem's key in the perf-db, if that key survives being written and
  // read.
  absl::StatusOr<tables::Key> KeyOf(const Command& command,
                                    const Convolution& convolution) const {
    if (command.settings.target != job_.settings.target) {
      return absl::InvalidArgumentError("the line has a --target of its own");
    }
    const absl::StatusOr<Problem> problem = Problem::Create(convolution);
    if (!problem.ok()) return problem.status();
    const tables::Key key = internal::TableKeyOf(*problem);
    const auto again = tables::ParsePerfDbKey(tables::FormatPerfDbKey(key));
    if (again.ok() && *again == key && !internal::HasEmptyTensor(*problem)) {
      return key;
    }
    return absl::UnimplementedError(
        "a perf-db key cannot express this problem");
  }

  // Fails only if the output cannot be written.
  absl::Status TuneOne(const FileProblem& problem, const Command& command,
                       const Convolution& convolution) {
    const absl::StatusOr<tables::Key> key = KeyOf(command, convolution);
    if (key.ok() && done_.contains(*key)) {
      ++kept_;
      return absl::OkStatus();
    }
    const absl::StatusOr<Tuning> tuning = [&]() -> absl::StatusOr<Tuning> {
      if (!key.ok()) return key.status();
      Progress progress(log_);
      return Tune(harness_, command, convolution, progress);
    }();
    if (!tuning.ok()) {
      Report(problem, tuning.status());
      return absl::OkStatus();
    }
    for (const std::string& failure : tuning->failures) {
      Report(problem, absl::DataLossError(failure));
    }
    const auto& [plan, milliseconds] = tuning->trials.front();
    const double model = tuning->model_milliseconds / milliseconds;
    out_ << absl::StrFormat(
        "  %s: the fastest of %d; the cost model's takes %.2f times as long\n",
        internal::Name(convolution.direction), tuning->trials.size(), model);
    for (const Trial& trial : tuning->trials) {
      out_ << absl::StrFormat(
          "    %.4f ms, modelled %.4f: %s %s\n", trial.milliseconds,
          static_cast<double>(Access::ChoiceOf(trial.plan).cost) / 1e6,
          trial.plan.solver(), trial.plan.config());
      if (command.flags.time == 0) break;
    }
    ++tuned_;
    model_logs_ += std::log(model);
    done_.insert(*key);
    return WriteTuned(output_, *key,
                      absl::StrCat(plan.solver(), ",", plan.config()));
  }

  Harness& harness_;
  FileJob& job_;
  const std::string output_;
  std::set<tables::Key> done_;
  std::ostream& out_;
  std::ostream& log_;
  int64_t tuned_ = 0;
  int64_t kept_ = 0;
  int64_t failed_ = 0;
  int64_t skipped_ = 0;
  // The sum of log(the model's time / the best time), for a geometric mean.
  double model_logs_ = 0;
};

}  // namespace

absl::StatusOr<bool> TuneFile(Harness& harness, FileJob& job, std::ostream& out,
                              std::ostream& log) {
  if (absl::Status runs = CheckJob(harness, job); !runs.ok()) return runs;
  const std::string architecture(job.settings.target.architecture());
  const std::string output =
      job.flags.output.empty() ? architecture + ".udb.txt" : job.flags.output;
  const auto named = tables::ArchitectureOfFile(output);
  if (named.ok() && *named != architecture) {
    return absl::InvalidArgumentError(
        absl::StrCat(output, " is named for ", *named, ", but the target is ",
                     architecture));
  }
  absl::StatusOr<std::set<tables::Key>> done = ReadTunedKeys(output);
  if (!done.ok()) return done.status();
  if (!named.ok()) {
    log << "note: to go under tables/, the output must be named like "
        << architecture << ".udb.txt\n";
  }
  if (job.flags.retune != 0) done->clear();
  return Tuner(harness, job, output, *std::move(done), out, log).Run();
}

}  // namespace kiln::bench

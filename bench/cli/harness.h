// What the driver does around a run: it stages the operands where the back end
// can reach them, repeats and times the run, and verifies the result. The run
// itself goes through a client::Backend. Each driver program has one harness:
// for the CPU, a GPU or the simulator.

#ifndef KILN_BENCH_CLI_HARNESS_H_
#define KILN_BENCH_CLI_HARNESS_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/cli/progress.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/verify.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"
#include "kiln/target.h"

namespace kiln::bench {

struct Outcome {
  double milliseconds = 0;
  reference::Verdict verdict = {};
  std::string notes = {};  // Whole lines, for the user.
};

class Harness {
 public:
  virtual ~Harness() = default;

  // The target of a command that has no --target. None means "cpu".
  virtual absl::StatusOr<std::optional<Target>> OwnTarget() = 0;

  // These say why a run would fail, before anything is allocated. CheckPlan
  // needs a plan whose target has passed CheckTarget.
  virtual absl::Status CheckTarget(const Target& target) = 0;
  virtual absl::Status CheckPlan(const Plan& plan);

  virtual bool MeasuresTime() const { return true; }

  // Makes the operands, executes, and dumps and verifies as the flags ask.
  virtual absl::StatusOr<Outcome> Run(const Convolution& convolution,
                                      const Plan& plan,
                                      reference::OperandOptions options,
                                      const Flags& flags, Progress& progress);

  // Runs --iter times, and leaves the result in `operands`. kDataLoss means
  // that a kernel was caught doing wrong, and counts as a failed verification.
  virtual absl::StatusOr<Outcome> Execute(const Plan& plan,
                                          const reference::Operands& operands,
                                          const Flags& flags) = 0;
  virtual absl::StatusOr<Outcome> Execute(const reference::OperationData& data,
                                          const Target& target,
                                          const Flags& flags) = 0;
};

// The mean time of --iter runs. The first only warms up, unless it is alone.
// `time` runs as often as it is told, and gives the mean milliseconds.
absl::StatusOr<double> TimeIterations(
    const Flags& flags,
    absl::FunctionRef<absl::StatusOr<double>(int64_t)> time);

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_HARNESS_H_

// Where the driver runs a plan: on the CPU, a GPU or the simulator.

#ifndef KILN_BENCH_CLI_BACKEND_H_
#define KILN_BENCH_CLI_BACKEND_H_

#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/cli/progress.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"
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

class Backend {
 public:
  virtual ~Backend() = default;

  // For a command with no --target, if that is not "cpu".
  virtual absl::StatusOr<std::optional<Target>> OwnTarget() = 0;

  // These say why a run would fail, before anything is allocated.
  virtual absl::Status CheckTarget(const Target& target) = 0;
  virtual absl::Status CheckPlan(const Plan& plan);

  virtual bool MeasuresTime() const { return true; }

  // Makes the operands, executes, and dumps and verifies as the flags ask.
  virtual absl::StatusOr<Outcome> Run(const Convolution& convolution,
                                      const Plan& plan,
                                      reference::OperandOptions options,
                                      const Flags& flags, Progress& progress);

  // Leaves the result in `operands`. The time is the mean of --iter runs, of
  // which the first only warms up unless it is alone. kDataLoss means that a
  // kernel was caught doing wrong, and counts as a failed verification.
  virtual absl::StatusOr<Outcome> Execute(const Plan& plan,
                                          const reference::Operands& operands,
                                          const Flags& flags) = 0;
};

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_BACKEND_H_

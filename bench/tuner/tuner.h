// Finds the fastest plan for one problem by timing them all.

#ifndef KILN_BENCH_TUNER_TUNER_H_
#define KILN_BENCH_TUNER_TUNER_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "bench/cli/harness.h"
#include "bench/cli/progress.h"
#include "bench/problems/command.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"

namespace kiln::bench {

struct Trial {
  Plan plan;
  double milliseconds;  // The median, if it was timed again.
};

struct Tuning {
  // The fastest first, which has been verified. Any that was faster and wrong
  // is in `failures` instead.
  std::vector<Trial> trials;
  std::vector<std::string> failures;
  double model_milliseconds = 0;  // Of the cost model's own choice.
};

// Times each candidate once, and then those near the best in several rounds.
// Gives kDataLoss if none verifies.
absl::StatusOr<Tuning> Tune(Harness& harness, const Command& command,
                            const Convolution& convolution, Progress& progress);

}  // namespace kiln::bench

#endif  // KILN_BENCH_TUNER_TUNER_H_

// Fits the times of the CPU's cost model to measurements.

#ifndef KILN_BENCH_TUNER_FITTER_H_
#define KILN_BENCH_TUNER_FITTER_H_

#include <array>
#include <span>
#include <vector>

#include "kiln/plan.h"
#include "lib/cpu/model/costs.h"

namespace kiln::bench {

// One plan: how often it has each of the model's terms, and what it took.
struct Sample {
  std::array<double, cpu::kTermCount> counts;
  double picoseconds;
};

// Plans for the same problem.
using Samples = std::vector<Sample>;

// Requires a plan for a CPU.
std::array<double, cpu::kTermCount> CountTerms(const Plan& plan);

// The costs, none of them negative, with the least squared relative error. A
// term that the samples say little about stays near its value in `start`.
cpu::Costs FitCosts(std::span<const Samples> problems, const cpu::Costs& start);

// Geometric means over the problems.
struct FitQuality {
  double error;   // The factor between a plan's modelled and measured time.
  double regret;  // The time of the plan that the model picks, over the best.
};
FitQuality QualityOf(std::span<const Samples> problems,
                     const cpu::Costs& costs);

}  // namespace kiln::bench

#endif  // KILN_BENCH_TUNER_FITTER_H_

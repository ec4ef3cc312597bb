#include "bench/cli/driver_output.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bench/reference/verify.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "lib/core/access.h"
#include "lib/dispatch/dispatch.h"
#include "lib/dispatch/solver.h"

namespace kiln::bench {
namespace {

struct DirectionWords {
  std::string_view timing;
  std::string_view check;
  std::string_view stats;
};

const DirectionWords& WordsFor(Direction direction) {
  static constexpr DirectionWords kWords[] = {
      {"Forward", "Forward Convolution", "fwd-conv"},
      {"Backward Data", "Backward Convolution Data", "bwdd-conv"},
      {"Backward Weights", "Backward Convolution Weights", "bwdw-conv"},
  };
  return kWords[static_cast<size_t>(direction)];
}

// The format has no 1-D form, so that gets a height of 1.
Dims SpatialLengths(const Tensor& tensor) {
  Dims lengths(tensor.lengths().begin() + 2, tensor.lengths().end());
  if (lengths.size() == 1) lengths.insert(lengths.begin(), 1);
  return lengths;
}

std::string StatsLines(const Convolution& convolution, const Problem& problem,
                       double milliseconds) {
  const Direction direction = problem.direction();
  const size_t written = direction == Direction::kForward ? problem.y().bytes()
                         : direction == Direction::kBackwardData
                             ? problem.x().bytes()
                             : problem.w().bytes();
  const size_t moved =
      problem.x().bytes() + problem.w().bytes() + problem.y().bytes();
  const double flops = reference::FlopCount(convolution, problem);
  const Dims filter = SpatialLengths(problem.w());
  return absl::StrFormat(
      "stats: name, n, c, %s, k, flopCnt, bytesRead, bytesWritten, GFLOPs, "
      "GB/s, "
      "timeMs\n"
      "stats: %s%su%d, %d, %d, %s, %s, %d, %.0f, %d, %d, %.0f, %.0f, %f\n",
      filter.size() == 3 ? "do, ho, wo, z, y, x" : "ho, wo, y, x",
      WordsFor(direction).stats, absl::StrJoin(filter, "x"),
      convolution.stride[0], convolution.batch, convolution.in_channels,
      absl::StrJoin(SpatialLengths(problem.y()), ", "),
      absl::StrJoin(filter, ", "), convolution.out_channels, flops,
      moved - written, written, flops / milliseconds / 1e6,
      static_cast<double>(moved) / milliseconds / 1e6, milliseconds);
}

}  // namespace

std::string SolutionLines(const Plan& plan, const Policy& policy) {
  Policy unforced = policy;
  unforced.solver.clear();
  std::vector<internal::Offer> offers = internal::ListOffers(
      internal::BuiltinCatalog(), plan.problem(), plan.target(), unforced);
  std::erase_if(offers,
                [](const auto& offer) { return offer.refusal.has_value(); });
  std::ranges::stable_sort(offers, {},
                           [](const auto& offer) { return offer.choice.cost; });
  std::string lines =
      absl::StrCat(WordsFor(plan.problem().direction()).timing,
                   " Conv solutions available: ", offers.size(), "\n");
  for (const internal::Offer& offer : offers) {
    const internal::Solver::Traits& solver = offer.choice.solver->traits();
    absl::StrAppendFormat(&lines,
                          "- id: %d algo: %d, time: %g ms, ws: %d, name: %s\n",
                          solver.id, static_cast<int>(solver.algorithm),
                          static_cast<double>(offer.choice.cost) / 1e6,
                          offer.choice.workspace, solver.name);
  }
  return lines;
}

std::string WallClockLine(const Plan& plan, double run_ms, double planning_ms) {
  // The workspace size (GWSS) comes with the plan, at no further cost.
  return absl::StrFormat(
      "Wall-clock Time %s Conv. Elapsed: %f ms, Auxiliary API calls: %f ms "
      "(GWSS: %f)\n",
      WordsFor(plan.problem().direction()).timing, run_ms, planning_ms, 0.0);
}

std::string TimingLines(const Convolution& convolution, const Plan& plan,
                        double milliseconds) {
  const std::string_view direction = WordsFor(convolution.direction).timing;
  const internal::Solver::Traits& solver =
      internal::Access::ChoiceOf(plan).solver->traits();
  return absl::StrFormat(
      "MIOpen %s Conv. Algorithm: %d, Solution: %d/%s\n"
      "GPU Kernel Time %s Conv. Elapsed: %f ms (average)\n%s",
      direction, static_cast<int>(solver.algorithm), solver.id, solver.name,
      direction, milliseconds,
      StatsLines(convolution, plan.problem(), milliseconds));
}

std::string VerdictLines(Direction direction,
                         const reference::Verdict& verdict) {
  const std::string_view check = WordsFor(direction).check;
  std::string lines;
  if (verdict.compared < verdict.elements) {
    lines = absl::StrFormat(
        "%s: compared a sample of %d of %d elements, edges included\n", check,
        verdict.compared, verdict.elements);
  }
  if (verdict.ok()) {
    absl::StrAppendFormat(&lines, "%s Verifies OK on CPU reference (%g < %g)\n",
                          check, verdict.error, verdict.tolerance);
  } else {
    absl::StrAppendFormat(&lines, "%s: %s\n%s FAILED: %g > %g\n", check,
                          verdict.failure, check, verdict.error,
                          verdict.tolerance);
  }
  return lines;
}

std::string BiasTimingLine(Direction direction, double milliseconds) {
  return absl::StrFormat("GPU Kernel Time %s Elapsed: %f ms\n",
                         direction == Direction::kForward
                             ? "Forward Conv. Bias"
                             : "Backward Bias Conv.",
                         milliseconds);
}

std::string BiasVerdictLines(const reference::Verdict& verdict) {
  constexpr std::string_view kCheck = "Backward Convolution Bias";
  if (verdict.ok()) {
    return absl::StrFormat("%s Verifies OK on CPU reference (%g)\n", kCheck,
                           verdict.error);
  }
  return absl::StrFormat("%s: %s\n%s FAILED: %g > %g\n", kCheck,
                         verdict.failure, kCheck, verdict.error,
                         verdict.tolerance);
}

std::string FusedLines(const Flags& flags, double milliseconds,
                       const reference::Verdict& verdict) {
  std::string lines = absl::StrCat(
      "Running fusion: Convolution", flags.fusion_mode != 5 ? "+Bias" : "",
      flags.fusion_mode != 6 ? "+Activation" : "", "\n");
  if (flags.time != 0) {
    lines += flags.iter == 1
                 ? absl::StrFormat("GPU Fused Kernel Min Time Elapsed: %f ms\n",
                                   milliseconds)
                 : absl::StrFormat(
                       "GPU Fused Kernel Avg Time Elapsed: %f ms, for %d "
                       "iterations.\n",
                       milliseconds, flags.iter - 1);
  }
  if (!verdict.ok()) {
    absl::StrAppend(&lines, "Forward Activation: ", verdict.failure,
                    "\nForward Activation FAILED\n");
  } else if (flags.verify == 1) {
    lines += "Forward Activation Verifies on CPU and GPU\n";
  }
  return lines;
}

}  // namespace kiln::bench

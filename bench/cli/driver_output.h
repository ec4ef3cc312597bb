// MIOpenDriver's output lines, which users' scripts parse.

#ifndef KILN_BENCH_CLI_DRIVER_OUTPUT_H_
#define KILN_BENCH_CLI_DRIVER_OUTPUT_H_

#include <string>

#include "bench/problems/flags.h"
#include "bench/reference/verify.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"

namespace kiln::bench {

// For -S.
std::string SolutionLines(const Plan& plan, const Policy& policy);

// For -w.
std::string WallClockLine(const Plan& plan, double run_ms, double planning_ms);

// For -t.
std::string TimingLines(const Convolution& convolution, const Plan& plan,
                        double milliseconds);

std::string VerdictLines(Direction direction,
                         const reference::Verdict& verdict);

// For -b.
std::string BiasTimingLine(Direction direction, double milliseconds);
std::string BiasVerdictLines(const reference::Verdict& verdict);

// All that CBAInfer prints.
std::string FusedLines(const Flags& flags, double milliseconds,
                       const reference::Verdict& verdict);

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_DRIVER_OUTPUT_H_

// Prints the error of every solver, type and direction as a Markdown table: the
// largest error over the largest output, on uniform data in [-1, 1]. The GPU's
// solvers run on the simulator.

#include <iostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "bench/simulator/simulate.h"
#include "bench/simulator/simulator.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "lib/dispatch/solver.h"

namespace kiln::bench {
namespace {

// Each sum has 2,304 terms.
Convolution Layer(DataType type, Direction direction) {
  return {.direction = direction,
          .type = type,
          .batch = direction == Direction::kBackwardWeights ? 16 : 1,
          .in_channels = direction == Direction::kForward ? 256 : 16,
          .out_channels = direction == Direction::kBackwardData ? 256 : 16,
          .input = {12, 12},
          .filter = {3},
          .pad = {1}};
}

// Empty if the solver refuses.
std::string ErrorOf(const internal::Solver::Traits& solver,
                    const Convolution& layer, bool& failed) {
  const bool is_gpu = solver.backend == internal::Backend::kGpu;
  const auto plan =
      Plan::Create(layer, Target::Parse(is_gpu ? "gfx1201" : "cpu").value(),
                   {.winograd = Winograd::kRoundedTransforms,
                    .solver = std::string(solver.name)});
  if (!plan.ok()) return "";
  const auto operands = reference::Operands::Create(*plan).value();
  simulator::Simulator machine;
  const absl::Status status =
      is_gpu ? Simulate(machine, *plan, operands)
             : CpuContext::Create().value().Run(*plan, operands.buffers(),
                                                operands.workspace());
  const reference::Verdict verdict = reference::Verify(layer, operands);
  if (status.ok() && verdict.ok()) {
    return absl::StrFormat("%.1e", verdict.relative_error);
  }
  failed = true;
  return "FAILED";
}

int Main() {
  // Integer sums are exact.
  std::vector<DataType> types;
  std::string header = "| Solver |";
  std::string rule = "|---|";
  for (const internal::TypeInfo& info : internal::kTypes) {
    if (!info.is_operand || !internal::IsFloat(info.type)) continue;
    types.push_back(info.type);
    absl::StrAppend(&header, " ", info.name, " |");
    rule += "---|";
  }
  std::cout << header << "\n" << rule << "\n";
  bool failed = false;
  for (const internal::Solver* solver : internal::Solvers()) {
    std::cout << "| `" << solver->traits().name << "` |";
    for (const DataType type : types) {
      for (const Direction direction :
           {Direction::kForward, Direction::kBackwardData,
            Direction::kBackwardWeights}) {
        const std::string error =
            ErrorOf(solver->traits(), Layer(type, direction), failed);
        if (!error.empty()) {
          std::cout << (direction == Direction::kForward ? " " : ", ") << error;
        }
      }
      std::cout << " |";
    }
    std::cout << "\n";
  }
  return failed ? 1 : 0;
}

}  // namespace
}  // namespace kiln::bench

int main() { return kiln::bench::Main(); }

// The driver on the simulator. It runs each problem once, whatever --iter says.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "bench/cli/driver.h"
#include "bench/cli/harness.h"
#include "bench/cli/progress.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"
#include "bench/simulator/findings.h"
#include "bench/simulator/simulate.h"
#include "bench/simulator/simulator.h"
#include "bench/simulator/spot_check.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/core/enums.h"

namespace kiln::bench {
namespace {

// Whether simulating every workgroup would take about a minute or more. It goes
// by the modelled time and not by the FLOPs, because the model counts a tile's
// idle lanes, which cost the simulator as much as busy ones.
bool IsTooSlow(const Plan& plan) {
  constexpr int64_t kMaxCuNanoseconds = 8'000'000;
  constexpr size_t kMaxBytes = size_t{256} << 20;
  const Problem& problem = plan.problem();
  return internal::Access::ChoiceOf(plan).cost >
             kMaxCuNanoseconds / plan.target().compute_units() ||
         problem.x().bytes() + problem.w().bytes() + problem.y().bytes() >
             kMaxBytes;
}

Outcome OutcomeOf(const Plan& plan, const Flags& flags,
                  const simulator::Counters& counters) {
  return {
      .milliseconds =
          static_cast<double>(internal::Access::ChoiceOf(plan).cost) / 1e6,
      .notes = Describe(counters) +
               (flags.time != 0 ? "The times below are modelled, not measured\n"
                                : "")};
}

// Maps the operands into the simulator, which watches every access. For a large
// problem it simulates and checks only chosen workgroups.
class SimulatorHarness final : public Harness {
 public:
  absl::StatusOr<std::optional<Target>> OwnTarget() override {
    return Target::Parse("gfx942").value();
  }

  absl::Status CheckTarget(const Target& target) override {
    if (target.is_gpu()) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("the target is ", target.architecture(),
                     ", but the simulator has only GPUs"));
  }

  absl::Status CheckPlan(const Plan& /*plan*/) override {
    return absl::OkStatus();
  }

  bool MeasuresTime() const override { return false; }

  absl::StatusOr<Outcome> Run(const Convolution& convolution, const Plan& plan,
                              reference::OperandOptions options,
                              const Flags& flags, Progress& progress) override {
    if (flags.workgroups == "all" || options.bias_gradient ||
        (flags.workgroups == "auto" && !IsTooSlow(plan))) {
      if (absl::Status fits = Harness::CheckPlan(plan); !fits.ok()) return fits;
      return Harness::Run(convolution, plan, options, flags, progress);
    }
    if (flags.dump_output != 0 ||
        !(flags.in_data + flags.weights + flags.dout_data + flags.in_bias)
             .empty()) {
      return absl::InvalidArgumentError(
          "only chosen workgroups would run, on no real tensors; files need "
          "--workgroups all");
    }
    progress.Set(absl::StrCat(internal::Name(convolution.direction),
                              ": simulating chosen workgroups"));
    const auto check =
        simulator::CheckChosenWorkgroups(convolution, plan, options);
    if (!check.ok()) return check.status();
    Outcome outcome = OutcomeOf(plan, flags, check->counters);
    outcome.verdict = check->verdict;
    outcome.notes = absl::StrFormat(
        "Simulated: only chosen workgroups, which touch %d of the tensors' %d "
        "ends and "
        "32-bit crossings\n%s",
        check->landmarks_touched, check->landmarks, outcome.notes);
    return outcome;
  }

  absl::StatusOr<Outcome> Execute(const Plan& plan,
                                  const reference::Operands& operands,
                                  const Flags& flags) override {
    simulator::Simulator machine({.counts_conflicts = true});
    if (absl::Status status = Simulate(machine, plan, operands); !status.ok()) {
      return status;
    }
    return OutcomeOf(plan, flags, machine.counters());
  }

  absl::StatusOr<Outcome> Execute(const reference::OperationData& data,
                                  const Target& target,
                                  const Flags& /*flags*/) override {
    simulator::Simulator machine({.counts_conflicts = true});
    if (absl::Status status = Simulate(machine, target, data); !status.ok()) {
      return status;
    }
    return Outcome{
        .notes = absl::StrFormat(
            "%sSimulated: that is %.2f times one pass over each tensor\n",
            Describe(machine.counters()),
            static_cast<double>(machine.counters().bytes()) /
                static_cast<double>(data.Traffic()))};
  }
};

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  kiln::bench::SimulatorHarness harness;
  return kiln::bench::DriverMain(harness, argc, argv);
}

#include "bench/simulator/simulate.h"

#include <array>
#include <cstddef>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "bench/reference/operands.h"
#include "bench/reference/run_operands.h"
#include "bench/simulator/findings.h"
#include "bench/simulator/memory.h"
#include "bench/simulator/runtime.h"
#include "bench/simulator/simulator.h"
#include "kiln/plan.h"
#include "lib/client/hip_backend.h"

namespace kiln::simulator {

std::array<Region*, 3> MapOperands(Simulator& simulator,
                                   const reference::Operands& operands) {
  using enum Region::Use;
  const auto map_tensor = [&](const std::string& name, size_t buffer,
                              reference::Role role, Region::Use use) {
    return &simulator.Map(
        {name, operands.bytes(buffer), use, &operands.tensor(role),
         use == kInput && operands.options().sparse ? &operands.pattern(role)
                                                    : nullptr});
  };
  std::array<Region*, 3> regions = {};
  for (const reference::Role role : reference::kRoles) {
    const Region::Use written = operands.is_in_place() ? kUpdated : kOutput;
    regions[role] = map_tensor({"xwy"[role]}, role, role,
                               role == operands.output() ? written : kInput);
  }
  map_tensor("the residual", reference::kResidual, operands.output(), kInput);
  simulator.Map({"the bias", operands.bytes(reference::kBias)});
  simulator.Map(
      {"the workspace", operands.bytes(reference::kWorkspace), kWorkspace});
  return regions;
}

absl::Status RunMapped(Simulator& simulator, const Plan& plan,
                       const reference::Operands& operands) {
  const Runtime runtime(simulator, {Device::Like(plan.target())});
  const auto backend = client::OpenHipBackend();
  if (!backend.ok()) return backend.status();
  absl::Status status =
      reference::RunOperands(**backend, plan, operands, operands.addresses());
  const std::optional<Fault>& fault = simulator.fault();
  return fault.has_value() ? absl::DataLossError(fault->text) : status;
}

absl::Status Simulate(Simulator& simulator, const Plan& plan,
                      const reference::Operands& operands) {
  const Region& output = *MapOperands(simulator, operands)[operands.output()];
  absl::Status status = RunMapped(simulator, plan, operands);
  if (!status.ok()) return status;
  const std::optional<Fault> fault = output.CheckAllWritten();
  return fault.has_value() ? absl::DataLossError(fault->text) : status;
}

}  // namespace kiln::simulator

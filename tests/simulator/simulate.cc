#include "tests/simulator/simulate.h"

#include <array>
#include <cstddef>
#include <optional>
#include <string>

#include "absl/status/status.h"
#include "kernels/gpu/epilogue.h"
#include "kiln/buffers.h"
#include "kiln/plan.h"
#include "lib/hip/device.h"
#include "tests/reference/operands.h"
#include "tests/simulator/findings.h"
#include "tests/simulator/memory.h"
#include "tests/simulator/runtime.h"
#include "tests/simulator/simulator.h"

namespace kiln::simulator {

std::array<Region*, 3> MapOperands(Simulator& simulator,
                                   const reference::Operands& operands) {
  std::array<Region*, 3> regions = {};
  for (const reference::Role role : reference::kRoles) {
    const bool is_output = role == operands.output();
    const bool has_pattern = !is_output && operands.options().sparse;
    regions[role] = &simulator.Map(
        {.name = std::string(1, "xwy"[role]),
         .bytes = operands.bytes(role),
         .use = is_output ? Region::Use::kOutput : Region::Use::kInput,
         .tensor = &operands.tensor(role),
         .pattern = has_pattern ? &operands.pattern(role) : nullptr});
  }
  const Workspace workspace = operands.workspace();
  simulator.Map(
      {.name = "the workspace",
       .bytes = {static_cast<std::byte*>(workspace.data), workspace.size},
       .use = Region::Use::kWorkspace});
  return regions;
}

absl::Status RunMapped(Simulator& simulator, const Plan& plan,
                       const reference::Operands& operands,
                       const gpu::Epilogue& epilogue) {
  const Runtime runtime(simulator, {Device::Like(plan.target())});
  const auto device = internal::HipDevice::Open(std::nullopt);
  if (!device.ok()) return device.status();
  absl::Status status = (*device)->Run(plan, operands.buffers(),
                                       operands.workspace(), epilogue, nullptr);
  const std::optional<Fault>& fault = simulator.fault();
  return fault.has_value() ? absl::DataLossError(fault->text) : status;
}

absl::Status Simulate(Simulator& simulator, const Plan& plan,
                      const reference::Operands& operands,
                      const gpu::Epilogue& epilogue) {
  const Region& output = *MapOperands(simulator, operands)[operands.output()];
  absl::Status status = RunMapped(simulator, plan, operands, epilogue);
  if (!status.ok()) return status;
  const std::optional<Fault> fault = output.CheckAllWritten();
  return fault.has_value() ? absl::DataLossError(fault->text) : status;
}

}  // namespace kiln::simulator

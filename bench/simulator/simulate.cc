#include "bench/simulator/simulate.h"

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "bench/reference/operands.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/run_operands.h"
#include "bench/simulator/findings.h"
#include "bench/simulator/memory.h"
#include "bench/simulator/runtime.h"
#include "bench/simulator/simulator.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/client/backend.h"
#include "lib/client/hip_backend.h"

namespace kiln::simulator {
namespace {

absl::Status RunOn(Simulator& simulator, const Target& target,
                   absl::FunctionRef<absl::Status(client::Backend&)> run) {
  const Runtime runtime(simulator, {Device::Like(target)});
  const auto backend = client::OpenHipBackend();
  if (!backend.ok()) return backend.status();
  absl::Status status = run(**backend);
  const std::optional<Fault>& fault = simulator.fault();
  return fault.has_value() ? absl::DataLossError(fault->text) : status;
}

absl::Status CheckAllWritten(const Region& output) {
  const std::optional<Fault> fault = output.CheckAllWritten();
  return fault.has_value() ? absl::DataLossError(fault->text)
                           : absl::OkStatus();
}

}  // namespace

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
      {"the channel scales", operands.bytes(reference::kChannelScales)});
  simulator.Map(
      {"the workspace", operands.bytes(reference::kWorkspace), kWorkspace});
  return regions;
}

absl::Status RunMapped(Simulator& simulator, const Plan& plan,
                       const reference::Operands& operands) {
  return RunOn(simulator, plan.target(), [&](client::Backend& backend) {
    return reference::RunOperands(backend, plan, operands,
                                  operands.addresses());
  });
}

absl::Status Simulate(Simulator& simulator, const Plan& plan,
                      const reference::Operands& operands) {
  const Region& output = *MapOperands(simulator, operands)[operands.output()];
  const absl::Status status = RunMapped(simulator, plan, operands);
  return status.ok() ? CheckAllWritten(output) : status;
}

absl::Status Simulate(Simulator& simulator, const Target& target,
                      const reference::OperationData& data,
                      size_t workspace_size) {
  using enum Region::Use;
  std::vector<const Region*> outputs;
  for (const reference::OperationData::Buffer& buffer : data.buffers()) {
    const Region::Use written = buffer.is_read ? kUpdated : kOutput;
    const Region& region =
        simulator.Map({buffer.name, buffer.memory.bytes(),
                       buffer.is_written ? written : kInput, &buffer.tensor});
    if (buffer.is_written) outputs.push_back(&region);
  }
  const Workspace workspace = {simulator.AllocateWorkspace(workspace_size),
                               workspace_size};
  absl::Status status = RunOn(simulator, target, [&](client::Backend& backend) {
    return backend.Run(data.operation(), workspace, nullptr);
  });
  for (const Region* output : outputs) status.Update(CheckAllWritten(*output));
  return status;
}

}  // namespace kiln::simulator

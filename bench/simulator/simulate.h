// Runs a plan or an operation on the simulator, through the library's HIP back
// end.

#ifndef KILN_BENCH_SIMULATOR_SIMULATE_H_
#define KILN_BENCH_SIMULATOR_SIMULATE_H_

#include <array>
#include <cstddef>

#include "absl/status/status.h"
#include "bench/reference/operands.h"
#include "bench/reference/operations/data.h"
#include "bench/simulator/memory.h"
#include "bench/simulator/simulator.h"
#include "kiln/hip_context.h"
#include "kiln/plan.h"
#include "kiln/target.h"

namespace kiln::simulator {

// Maps all the buffers. Returns x, w and y.
std::array<Region*, 3> MapOperands(Simulator& simulator,
                                   const reference::Operands& operands);

// Runs on a device like the plan's target, over operands that have been mapped.
// A fault gives kDataLoss.
absl::Status RunMapped(Simulator& simulator, const Plan& plan,
                       const reference::Operands& operands);

// Both of the above, and then checks that every output was written.
absl::Status Simulate(Simulator& simulator, const Plan& plan,
                      const reference::Operands& operands);

// The same for an operation.
absl::Status Simulate(Simulator& simulator, const Target& target,
                      const reference::OperationData& data,
                      size_t workspace_size = HipContext::kOperationWorkspace);

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_SIMULATE_H_

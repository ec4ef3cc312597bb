// Runs Operands on any back end: their plan, or the bias gradient if their
// options ask for that. `addresses` are those of the operands' own buffers, or
// of copies of them on a device.

#ifndef KILN_BENCH_REFERENCE_RUN_OPERANDS_H_
#define KILN_BENCH_REFERENCE_RUN_OPERANDS_H_

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/reference/operands.h"
#include "kiln/plan.h"
#include "lib/client/backend.h"

namespace kiln::reference {

absl::Status RunOperands(client::Backend& backend, const Plan& plan,
                         const Operands& operands,
                         const Operands::Addresses& addresses,
                         client::Backend::Stream stream = nullptr);

// Calls `run` `count` times back to back, waits, and returns the mean
// milliseconds.
absl::StatusOr<double> TimeRuns(client::Backend& backend, int64_t count,
                                absl::FunctionRef<absl::Status()> run,
                                client::Backend::Stream stream = nullptr);

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_RUN_OPERANDS_H_

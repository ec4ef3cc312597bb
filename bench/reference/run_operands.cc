#include "bench/reference/run_operands.h"

#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/reference/operands.h"
#include "kernels/check.h"
#include "kiln/plan.h"
#include "lib/client/backend.h"

namespace kiln::reference {

absl::Status RunOperands(client::Backend& backend, const Plan& plan,
                         const Operands& operands,
                         const Operands::Addresses& addresses,
                         client::Backend::Stream stream) {
  const Workspace workspace = {addresses[kWorkspace],
                               operands.workspace().size};
  if (operands.options().bias_gradient) {
    return backend.Run(operands.BiasGradientAt(addresses), workspace, stream);
  }
  return backend.Run(plan, operands.BuffersAt(addresses), workspace, stream);
}

absl::StatusOr<double> TimeRuns(client::Backend& backend, int64_t count,
                                absl::FunctionRef<absl::Status()> run,
                                client::Backend::Stream stream) {
  KILN_DCHECK(count >= 1);
  const absl::StatusOr<float> milliseconds = backend.Time(stream, [&] {
    absl::Status status;
    for (int64_t i = 0; i < count && status.ok(); ++i) status = run();
    return status;
  });
  if (!milliseconds.ok()) return milliseconds.status();
  return *milliseconds / static_cast<double>(count);
}

}  // namespace kiln::reference

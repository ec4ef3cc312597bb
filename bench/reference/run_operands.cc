#include "bench/reference/run_operands.h"

#include <cstdint>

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
  if (operands.options().bias_gradient) {
    return backend.Run(operands.ChannelSumAt(addresses), stream);
  }
  return backend.Run(plan, operands.BuffersAt(addresses),
                     {addresses[kWorkspace], operands.workspace().size},
                     stream);
}

absl::StatusOr<double> TimeOperands(client::Backend& backend, const Plan& plan,
                                    const Operands& operands,
                                    const Operands::Addresses& addresses,
                                    int64_t count,
                                    client::Backend::Stream stream) {
  KILN_DCHECK(count >= 1);
  const absl::StatusOr<float> milliseconds = backend.Time(stream, [&] {
    absl::Status status;
    for (int64_t i = 0; i < count && status.ok(); ++i) {
      status = RunOperands(backend, plan, operands, addresses, stream);
    }
    return status;
  });
  if (!milliseconds.ok()) return milliseconds.status();
  return *milliseconds / static_cast<double>(count);
}

}  // namespace kiln::reference

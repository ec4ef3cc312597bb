#include "bench/suites/layer.h"

#include <cstddef>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/problems/command.h"
#include "bench/problems/memory_limit.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "kiln/kiln.h"

namespace kiln::bench {

absl::StatusOr<Layer> Layer::Create(const Command& command,
                                    const Convolution& convolution) {
  const absl::StatusOr<Plan> plan = Plan::Create(
      convolution, command.settings.target, command.settings.policy);
  if (!plan.ok()) return plan.status();
  if (absl::Status fits = CheckFitsInMemory(*plan); !fits.ok()) return fits;
  auto operands = reference::Operands::Create(*plan);
  if (!operands.ok()) return operands.status();
  auto context = CpuContext::Create(static_cast<int>(command.flags.threads));
  if (!context.ok()) return context.status();
  return Layer{*plan, *std::move(operands), *std::move(context)};
}

absl::Status Layer::PrepareWeights() {
  const absl::StatusOr<size_t> size = CpuContext::PreparedWeightsSize(plan);
  if (!size.ok()) return size.status();
  auto buffer =
      reference::GuardedBuffer::Create(*size, reference::Guard::kNone);
  if (!buffer.ok()) return buffer.status();
  prepared = *std::move(buffer);
  const absl::StatusOr<PreparedWeights> weights = context.PrepareWeights(
      plan, operands.bytes(reference::kW).data(), prepared->data(), *size);
  if (weights.ok()) buffers = operands.BuffersWith(*weights);
  return weights.status();
}

}  // namespace kiln::bench

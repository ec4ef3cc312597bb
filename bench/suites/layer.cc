#include "bench/suites/layer.h"

#include <cstddef>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/problems/command.h"
#include "bench/problems/memory_limit.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "kiln/internal/choice.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/dispatch/dispatch.h"

namespace kiln::bench {

namespace {

absl::StatusOr<Plan> PlanFor(const Convolution& convolution,
                             const Settings& settings, Tables tables) {
  const absl::StatusOr<Problem> problem = Problem::Create(convolution);
  if (!problem.ok()) return problem.status();
  internal::Catalog catalog = internal::BuiltinCatalog();
  if (tables == Tables::kIgnored) catalog.table = {};
  const absl::StatusOr<internal::Choice> choice =
      Dispatch(catalog, *problem, settings.target, settings.policy);
  if (!choice.ok()) return choice.status();
  return internal::Access::MakePlan(*problem, settings.target, *choice);
}

}  // namespace

absl::StatusOr<Layer> Layer::Create(const Command& command,
                                    const Convolution& convolution,
                                    Tables tables) {
  const absl::StatusOr<Plan> plan =
      PlanFor(convolution, command.settings, tables);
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

#include "lib/cpu/solvers/igemm_config.h"

#include <cstdint>
#include <optional>

#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/igemm/igemm.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/task.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "lib/core/access.h"
#include "lib/cpu/solvers/blocked_solver.h"
#include "lib/cpu/solvers/gemm_lowering.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal::igemm {

using cpu::InLanes;

GemmOptions OptionsOf(const Config& config) {
  InLanes in_lanes = InLanes::kColumns;
  if (config[kAcrossGroups] == 1) in_lanes = InLanes::kGroups;
  if (config[kAcrossRows] == 1) in_lanes = InLanes::kRows;
  if (config[kAcrossK] == 1) in_lanes = InLanes::kK;
  return {.in_lanes = in_lanes,
          .folds_phases = config[kFoldPhases] == 1,
          .skips_padding = config[kSkipPadding] == 1,
          .uses_dot_product = config[kDotProduct] == 1};
}

Config ConfigOf(const GemmOptions& options, const cpu::Blocking& blocking) {
  Config config = {};
  SetBlocking(blocking, config);
  config[kSplit] = 1;
  config[kAcrossGroups] = int32_t{options.in_lanes == InLanes::kGroups};
  config[kAcrossRows] = int32_t{options.in_lanes == InLanes::kRows};
  config[kAcrossK] = int32_t{options.in_lanes == InLanes::kK};
  config[kFoldPhases] = int32_t{options.folds_phases};
  config[kSkipPadding] = int32_t{options.skips_padding};
  config[kDotProduct] = int32_t{options.uses_dot_product};
  return config;
}

bool CanUseDotProduct(const cpu::InstructionSet& set, const Shape& shape,
                      InLanes in_lanes) {
  const std::optional<cpu::OperandFormat> format =
      cpu::DotProductFormatFor(shape.type);
  // A micro-kernel corrects only for the zero point of what it broadcasts.
  return format.has_value() && set.Has(*format) &&
         (in_lanes == InLanes::kColumns ||
          (in_lanes == InLanes::kRows && shape.signed_zero_point() == 0));
}

bool Check(const Request& request, const Config& config, Verdict& verdict) {
  const cpu::InstructionSet& set = Access::InstructionSetOf(request.target);
  const Shape& shape = request.shape;
  const auto is_allowed = [&](const Limit& limit, Field field,
                              bool may_be_set) {
    return verdict.Within(limit, config[field], 0, may_be_set ? 1 : 0);
  };
  const bool has_groups = config[kAcrossGroups] == 1;
  const bool has_rows = config[kAcrossRows] == 1;
  const bool has_k = config[kAcrossK] == 1;
  // A block then has a whole panel at least.
  const bool has_panels = !has_groups && !has_rows && !has_k;
  return verdict.Holds(kCompiledTile, HasTile(set, config)) &&
         is_allowed(kAcrossGroupsLimit, kAcrossGroups, shape.groups > 1) &&
         is_allowed(kAcrossRowsLimit, kAcrossRows, !has_groups) &&
         is_allowed(kAcrossKLimit, kAcrossK,
                    !has_groups && !has_rows &&
                        shape.direction == Direction::kBackwardWeights) &&
         is_allowed(kFoldPhasesLimit, kFoldPhases,
                    request.phases > 1 && CanFoldPhases(shape)) &&
         is_allowed(kSkipPaddingLimit, kSkipPadding, !has_rows && !has_k) &&
         is_allowed(kDotProductLimit, kDotProduct,
                    CanUseDotProduct(set, shape, OptionsOf(config).in_lanes)) &&
         verdict.Within(kBlockRowsLimit, config[kBlockRows], 1,
                        has_rows ? cpu::kMaxLaneRows : cpu::kMaxBlockRows) &&
         verdict.Within(
             kBlockColumnsLimit, config[kBlockColumns],
             has_panels ? config[kTileColumns] : 1,
             has_groups ? cpu::kMaxLaneGroups : cpu::kMaxBlockColumns) &&
         verdict.Within(kBlockKLimit, config[kBlockK], 1, cpu::kMaxBlockK) &&
         CheckSplit(request, config, verdict);
}

}  // namespace kiln::internal::igemm

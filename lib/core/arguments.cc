#include "lib/core/arguments.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/epilogue.h"
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "kiln/fusion.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "lib/core/access.h"
#include "lib/core/enums.h"
#include "lib/core/tensor.h"

namespace kiln::internal {
namespace {

constexpr std::string_view kPreparedName = "the prepared weights' buffer";
constexpr size_t kPreparedAlignment = 4;

bool Quantizes(const Fusion& fusion) {
  return fusion.output_scale != 1 || fusion.output_zero_point != 0;
}

kernels::Epilogue EpilogueOf(const Fusion& fusion) {
  return {
      .residual = fusion.residual,
      .bias = fusion.bias,
      .scale = fusion.scale,
      .residual_scale = fusion.residual != nullptr ? fusion.residual_scale : 0,
      .activation = static_cast<kernels::Activation>(fusion.activation),
      .a = fusion.a,
      .b = fusion.b,
      .g = fusion.g};
}

kernels::Rescaling RescalingOf(const Fusion& fusion, const Shape& shape) {
  if (!shape.rescales()) return {};
  const DataType type = shape.output_type;
  const int64_t zero_point = fusion.output_zero_point;
  return {.channel_scales = fusion.channel_scales,
          .output_type = static_cast<int32_t>(type),
          .output_bytes = SizeOf(type),
          .output_scale = fusion.output_scale,
          .least = static_cast<float>(LeastOf(type) - zero_point),
          .most = static_cast<float>(MostOf(type) - zero_point),
          .zero_point = fusion.output_zero_point};
}

// Checks that the problem's types have a use for each field that is set.
absl::Status CheckFields(const Fusion& fusion, const Shape& shape) {
  const DataType output = shape.output_type;
  if (!TakesFusion(shape.type) && !shape.rescales() &&
      !EpilogueOf(fusion).IsIdentity()) {
    return absl::UnimplementedError(
        "int8 with an int32 y takes no scale, residual, bias or activation");
  }
  if (shape.rescales() && fusion.residual != nullptr) {
    return absl::UnimplementedError("int8 takes no residual");
  }
  if (!shape.rescales() && fusion.channel_scales != nullptr) {
    return Invalid("channel_scales needs int8 with a y that is not int32");
  }
  if (SizeOf(output) != 1 && Quantizes(fusion)) {
    return Invalid("output_scale and output_zero_point need an 8-bit y, not ",
                   Name(output));
  }
  if (SizeOf(output) == 1 && (fusion.output_zero_point < LeastOf(output) ||
                              fusion.output_zero_point > MostOf(output))) {
    return Invalid("output_zero_point is ", fusion.output_zero_point,
                   ", which ", Name(output), " cannot hold");
  }
  return absl::OkStatus();
}

absl::Status CheckFusion(const Fusion& fusion, const Problem& problem,
                         const Region& output, const Region& workspace) {
  const Shape& shape = Access::ShapeOf(problem);
  absl::Status status = CheckActivation(fusion.activation);
  if (status.ok()) status = CheckFields(fusion, shape);
  if (!status.ok()) return status;
  if (fusion.bias != nullptr && problem.direction() != Direction::kForward) {
    return Invalid("a bias is forward only, but the plan is for ",
                   Name(problem.direction()));
  }
  if (output.bytes == 0) return absl::OkStatus();
  const Region residual = {"the residual",
                           reinterpret_cast<uintptr_t>(fusion.residual),
                           output.bytes, output.alignment, output.layout};
  const auto per_channel = [&](std::string_view name, const void* data) {
    const size_t size = shape.rescales() ? 4 : output.alignment;
    return Region{name, reinterpret_cast<uintptr_t>(data),
                  problem.y().lengths()[1] * size, size, nullptr};
  };
  const Region bias = per_channel("the bias", fusion.bias);
  const Region scales = per_channel("channel_scales", fusion.channel_scales);
  for (const Region* region : {&residual, &bias, &scales}) {
    if (region->begin == 0 ||
        (region == &residual && region->begin == output.begin)) {
      continue;
    }
    if (status = CheckPointer(*region); !status.ok()) return status;
    for (const Region* written : {&output, &workspace}) {
      if (SurelyOverlap(*region, *written)) {
        return Invalid(written->name, " overlaps ", region->name);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckActivation(Activation activation) {
  static_assert(static_cast<int>(Activation::kHardSigmoid) ==
                static_cast<int>(kernels::Activation::kHardSigmoid));
  const int number = static_cast<int>(activation);
  if (number < kernels::kActivationCount) return absl::OkStatus();
  return Invalid("activation is ", number, ", which is not an Activation");
}

absl::Status CheckPreparedSize(size_t size, size_t needed) {
  if (size >= needed) return absl::OkStatus();
  return Invalid("the prepared weights have ", size,
                 " bytes, but the plan needs ", needed);
}

absl::Status CheckPreparation(const Plan& plan, const void* w,
                              const void* buffer, size_t size, size_t needed) {
  Region raw = Region::Of("w", plan.problem().w(), w);
  raw.layout = nullptr;  // Not even its gaps may hold the buffer.
  const Region prepared = {kPreparedName, reinterpret_cast<uintptr_t>(buffer),
                           needed, kPreparedAlignment, nullptr};
  absl::Status status = CheckPointer(raw);
  status.Update(CheckPointer(prepared));
  status.Update(CheckPreparedSize(size, needed));
  if (status.ok() && SurelyOverlap(raw, prepared)) {
    return Invalid("the prepared weights overlap w");
  }
  return status;
}

absl::StatusOr<Arguments> CheckArguments(const Plan& plan,
                                         const Buffers& buffers,
                                         const Workspace& workspace) {
  const Problem& problem = plan.problem();
  const Direction direction = problem.direction();
  if (Access::DirectionOf(buffers) != direction) {
    return Invalid("the buffers are for ", Name(Access::DirectionOf(buffers)),
                   ", but the plan is for ", Name(direction));
  }
  if (workspace.size < plan.workspace_size()) {
    return Invalid("the workspace has ", workspace.size,
                   " bytes, but the plan needs ", plan.workspace_size());
  }

  Arguments arguments = {Access::FirstOf(buffers), Access::SecondOf(buffers),
                         Access::OutputOf(buffers),
                         static_cast<std::byte*>(workspace.data)};
  const bool for_data = direction == Direction::kBackwardData;
  const bool for_weights = direction == Direction::kBackwardWeights;
  constexpr size_t kFirstWritten = 2;
  std::array<Region, 4> regions = {
      for_data ? Region::Of("dy", problem.y(), arguments.a)
               : Region::Of("x", problem.x(), arguments.a),
      for_weights ? Region::Of("dy", problem.y(), arguments.b)
                  : Region::Of("w", problem.w(), arguments.b),
      for_data      ? Region::Of("dx", problem.x(), arguments.c)
      : for_weights ? Region::Of("dw", problem.w(), arguments.c)
                    : Region::Of("y", problem.y(), arguments.c),
      Region{"the workspace", reinterpret_cast<uintptr_t>(workspace.data),
             plan.workspace_size(), 1, nullptr}};
  // A GPU plan that reads the raw weights takes them as prepared ones of size
  // 0.
  if (const std::optional<size_t> size = Access::PreparedSizeOf(buffers);
      size.has_value() && (*size > 0 || !plan.target().is_gpu())) {
    regions[1] = {kPreparedName, regions[1].begin, *size, kPreparedAlignment,
                  nullptr};
    arguments.b_is_prepared = true;
  }
  for (size_t i = 0; i < regions.size(); ++i) {
    const Region& region = regions[i];
    if (absl::Status valid = CheckPointer(region); !valid.ok()) return valid;
    for (size_t j = 0; i >= kFirstWritten && j < i; ++j) {
      if (SurelyOverlap(region, regions[j])) {
        return Invalid(region.name, " overlaps ", regions[j].name);
      }
    }
  }

  const Fusion& fusion = Access::FusionOf(buffers);
  absl::Status fuses =
      CheckFusion(fusion, problem, regions[kFirstWritten], regions.back());
  if (!fuses.ok()) return fuses;
  arguments.epilogue = EpilogueOf(fusion);
  arguments.rescaling = RescalingOf(fusion, Access::ShapeOf(problem));

  if (for_weights && Access::IsTransposed(problem)) {
    std::swap(arguments.a, arguments.b);
  }
  return arguments;
}

}  // namespace kiln::internal

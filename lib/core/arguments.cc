#include "lib/core/arguments.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kernels/check.h"
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "kiln/internal/type_table.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "lib/core/access.h"
#include "lib/core/enums.h"

namespace kiln::internal {
namespace {

constexpr std::string_view kPreparedName = "the prepared weights' buffer";
constexpr size_t kPreparedAlignment = 4;

struct Region {
  std::string_view name;
  uintptr_t begin;
  size_t bytes;
  size_t alignment;
  const Tensor* layout;  // Null for plain bytes.
};

Region RegionOf(std::string_view name, const Tensor& tensor, const void* data) {
  return {name, reinterpret_cast<uintptr_t>(data), tensor.bytes(),
          static_cast<size_t>(SizeOf(tensor.type())), &tensor};
}

// Views with gaps may interleave, as two channel slices of one buffer do, so
// that their spans overlap says nothing. But a view's first and last bytes are
// surely its own.
bool SurelyOverlap(const Region& a, const Region& b) {
  const auto owns = [](const Region& region, uintptr_t byte) {
    const uintptr_t offset = byte - region.begin;
    return offset < region.bytes &&
           (offset == 0 || offset == region.bytes - 1 ||
            region.layout == nullptr || !HasGaps(*region.layout));
  };
  const auto owns_an_end = [&](const Region& region, const Region& other) {
    return owns(region, other.begin) ||
           owns(region, other.begin + other.bytes - 1);
  };
  return a.bytes > 0 && b.bytes > 0 && (owns_an_end(a, b) || owns_an_end(b, a));
}

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

absl::Status CheckPointer(const Region& region) {
  if (region.bytes == 0) return absl::OkStatus();
  if (region.begin == 0) return Invalid(region.name, " is null");
  if ((region.begin & (region.alignment - 1)) == 0) return absl::OkStatus();
  return Invalid(region.name, " is not aligned to its ", region.alignment,
                 "-byte elements");
}

absl::Status CheckFusion(const Fusion& fusion, const Problem& problem,
                         const Region& output, const Region& workspace) {
  if (fusion.activation > Activation::kClamp) {
    return Invalid("activation is ", static_cast<int>(fusion.activation),
                   ", which is not an Activation");
  }
  if (EpilogueOf(fusion).IsIdentity()) return absl::OkStatus();
  if (!TakesFusion(problem.x().type())) {
    return absl::UnimplementedError(
        absl::StrCat(Name(problem.x().type()),
                     " takes no scale, residual, bias or activation"));
  }
  if (fusion.bias != nullptr && problem.direction() != Direction::kForward) {
    return Invalid("a bias is forward only, but the plan is for ",
                   Name(problem.direction()));
  }
  if (output.bytes == 0) return absl::OkStatus();
  const Region residual = {"the residual",
                           reinterpret_cast<uintptr_t>(fusion.residual),
                           output.bytes, output.alignment, output.layout};
  const Region bias = {"the bias", reinterpret_cast<uintptr_t>(fusion.bias),
                       problem.y().lengths()[1] * output.alignment,
                       output.alignment, nullptr};
  for (const Region* region : {&residual, &bias}) {
    if (region->begin == 0 ||
        (region == &residual && region->begin == output.begin)) {
      continue;
    }
    if (region->begin % region->alignment != 0) {
      return Invalid(region->name, " is not aligned to its ", region->alignment,
                     "-byte elements");
    }
    for (const Region* written : {&output, &workspace}) {
      if (SurelyOverlap(*region, *written)) {
        return Invalid(written->name, " overlaps ", region->name);
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace

// From the smallest stride up, the dimensions so far fill the offsets below
// `span`. A stride beyond that skips the offset `span`, and so do all later
// ones. Counting elements would not do: lengths 2x3 with strides 0,2 have six
// elements in a span of five, and yet skip the offsets 1 and 3.
bool HasGaps(const Tensor& tensor) {
  if (tensor.size() == 0) return false;
  std::array<std::pair<int64_t, int64_t>, 5> rising = {};
  for (size_t i = 0; i < tensor.lengths().size(); ++i) {
    rising[i] = {tensor.strides()[i], tensor.lengths()[i]};
  }
  std::ranges::sort(rising);
  int64_t span = 1;
  for (const auto& [stride, length] : rising) {
    if (length <= 1) continue;
    if (stride > span) return true;
    span += (length - 1) * stride;
  }
  return false;
}

kernels::Epilogue EpilogueOf(const Fusion& fusion) {
  KILN_DCHECK(fusion.activation <= Activation::kClamp);
  static_assert(static_cast<int>(Activation::kClamp) ==
                static_cast<int>(kernels::Activation::kClamp));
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

absl::Status CheckPreparedSize(size_t size, size_t needed) {
  if (size >= needed) return absl::OkStatus();
  return Invalid("the prepared weights have ", size,
                 " bytes, but the plan needs ", needed);
}

absl::Status CheckPreparation(const Plan& plan, const void* w,
                              const void* buffer, size_t size, size_t needed) {
  Region raw = RegionOf("w", plan.problem().w(), w);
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
      for_data ? RegionOf("dy", problem.y(), arguments.a)
               : RegionOf("x", problem.x(), arguments.a),
      for_weights ? RegionOf("dy", problem.y(), arguments.b)
                  : RegionOf("w", problem.w(), arguments.b),
      for_data      ? RegionOf("dx", problem.x(), arguments.c)
      : for_weights ? RegionOf("dw", problem.w(), arguments.c)
                    : RegionOf("y", problem.y(), arguments.c),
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

  if (for_weights && Access::IsTransposed(problem)) {
    std::swap(arguments.a, arguments.b);
  }
  return arguments;
}

}  // namespace kiln::internal

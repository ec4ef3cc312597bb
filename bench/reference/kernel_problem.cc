#include "bench/reference/kernel_problem.h"

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/winograd/shape.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/gpu/gpu_solver.h"

namespace kiln::reference {

namespace {

using gpu::Load;
using Kind = gpu::Kernel::Kind;

void SetLayouts(bool channels_last, Convolution& convolution) {
  convolution.x_layout = convolution.w_layout = convolution.y_layout =
      channels_last ? Packed::kChannelsLast : Packed::kChannelsFirst;
}

Policy ForIgemm(const gpu::IgemmShape& shape, int split,
                Convolution& convolution) {
  SetLayouts(shape.a_load == Load::kAlongK, convolution);
  if (shape.IsLarge()) {
    convolution.in_channels = kernels::RoundUp(convolution.in_channels,
                                               gpu::ChunkElements(shape.type));
  }
  if (shape.b_load == Load::kOuter) {
    const int64_t filters = convolution.out_channels;
    const int64_t tap = filters * convolution.in_channels;
    convolution.w_layout =
        Dims{1, filters, tap * convolution.filter.back(), tap};
  }
  return {.workspace_limit = SIZE_MAX,
          .solver = "gpu_igemm",
          .config = absl::StrFormat(
              "tile_rows=%d,tile_columns=%d,split=%d,wide_a=%d,wide_b=%d",
              shape.rows, shape.columns, split, shape.a_load != Load::kGather,
              shape.b_load != Load::kGather)};
}

Policy ForKernel(const gpu::Kernel& kernel, int split,
                 Convolution& convolution) {
  if (kernel.kind == Kind::kDirect) return {.solver = "gpu_direct"};
  if (kernel.kind == Kind::kIgemm) {
    return ForIgemm(kernel.shape, split, convolution);
  }
  if (kernel.kind == Kind::kReduce) {
    return ForIgemm({kernel.type(), 128, 128, Load::kAlongK, Load::kAlongK},
                    split, convolution);
  }
  if (kernel.kind == Kind::kRepack) {
    SetLayouts(false, convolution);
    return {.solver = "gpu_igemm_repacked", .config = "repack_a=1,repack_b=1"};
  }
  const gpu::WinogradShape& shape = kernel.winograd;
  SetLayouts(shape.transforms == gpu::Transforms::kRoundedPairs, convolution);
  return {.winograd = Winograd::kRoundedTransforms,
          .solver = shape.is_rounded()
                        ? "gpu_winograd_rounded"
                        : absl::StrCat("gpu_winograd_f", shape.outputs, "x",
                                       shape.taps()),
          .config = absl::StrCat("split=", split,
                                 shape.is_rounded() ? ""
                                 : shape.is_large   ? ",large=1"
                                                    : ",large=0")};
}

}  // namespace

absl::StatusOr<Plan> PlanForKernel(const gpu::Kernel& kernel,
                                   const Target& target, int split,
                                   Convolution& convolution) {
  convolution.type = kernel.type();
  const Policy policy = ForKernel(kernel, split, convolution);
  absl::StatusOr<Plan> plan = Plan::Create(convolution, target, policy);
  if (!plan.ok()) return plan;
  bool runs = false;
  internal::ForEachLaunch(*plan, {}, [&](const internal::Launch& launch) {
    runs = runs || launch.kernel == &kernel;
    return absl::OkStatus();
  }).IgnoreError();
  if (runs) return plan;
  return absl::InvalidArgumentError(
      absl::StrCat(kernel.name, " does not serve this convolution"));
}

}  // namespace kiln::reference

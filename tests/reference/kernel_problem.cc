#include "tests/reference/kernel_problem.h"

#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "kernels/gpu/igemm_shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/gpu/gpu_solver.h"

namespace kiln::reference {

absl::StatusOr<Plan> PlanForKernel(const gpu::Kernel& kernel,
                                   const Target& target, int split,
                                   Convolution& convolution) {
  using gpu::Load;
  const gpu::IgemmShape& shape =
      kernel.kind == gpu::Kernel::Kind::kIgemm
          ? kernel.shape
          : gpu::KernelsOf(kernel.element())[0].shape;
  convolution.type = static_cast<DataType>(shape.element);
  convolution.x_layout = convolution.y_layout = shape.a_load == Load::kDepth
                                                    ? Packed::kChannelsLast
                                                    : Packed::kChannelsFirst;
  convolution.w_layout = convolution.x_layout;
  if (shape.b_load == Load::kOuter) {
    const int64_t filters = convolution.out_channels;
    const int64_t tap = filters * convolution.in_channels;
    convolution.w_layout =
        Dims{1, filters, tap * convolution.filter.back(), tap};
  }
  absl::StatusOr<Plan> plan = Plan::Create(
      convolution, target,
      {.workspace_limit = SIZE_MAX,
       .solver = "gpu_igemm",
       .config = absl::StrFormat(
           "tile_rows=%d,tile_columns=%d,split=%d,wide_a=%d,wide_b=%d",
           shape.rows, shape.columns, split, shape.a_load != Load::kGather,
           shape.b_load != Load::kGather)});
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

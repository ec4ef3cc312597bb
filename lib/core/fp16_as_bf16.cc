#include "lib/core/fp16_as_bf16.h"

#include <optional>

#include "kernels/gpu/architecture.h"
#include "kernels/gpu/family.h"
#include "kiln/convolution.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/core/access.h"

namespace kiln::internal {

bool MultipliesAsBf16(const Problem& problem, const Target& target,
                      std::optional<bool> asked) {
  return target.is_gpu() &&
         gpu::CanMultiplyAsBf16(Access::GpuOf(target).family,
                                Access::ShapeOf(problem).type) &&
         asked.value_or(problem.direction() != Direction::kForward);
}

}  // namespace kiln::internal

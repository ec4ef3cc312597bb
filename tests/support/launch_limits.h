#ifndef KILN_TESTS_SUPPORT_LAUNCH_LIMITS_H_
#define KILN_TESTS_SUPPORT_LAUNCH_LIMITS_H_

#include <cstdint>

#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/gpu/gpu_solver.h"

namespace kiln::test {

// Whether every version of HIP would take the grid.
inline bool FitsHip(const internal::Launch& launch, const Target& target) {
  const auto [x, y, z] = launch.grid;
  const uint64_t threads =
      launch.kernel->NeedsOn(internal::Access::GpuOf(target).family).threads;
  return x > 0 && x * threads < uint64_t{1} << 32 && y > 0 && y <= 65535 &&
         z > 0 && z <= 65535;
}

}  // namespace kiln::test

#endif  // KILN_TESTS_SUPPORT_LAUNCH_LIMITS_H_

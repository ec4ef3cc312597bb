#include "lib/gpu/cost_model.h"

#include <algorithm>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/kernels.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {
namespace {

using gpu::Family;
using kernels::DivideRoundingUp;

// In clocks: a load, with the barriers that follow it; and all that a workgroup
// waits for outside the main loop.
constexpr int64_t kStepLatency = 600;
constexpr int64_t kWorkgroupLatency = 3000;
constexpr int64_t kLaunchNanoseconds = 3000;

int64_t Clamp(Wide value) {
  return static_cast<int64_t>(std::min(value, Wide{1} << 50));
}

}  // namespace

int64_t StepWork::Clocks(Family family, DataType multiplied) const {
  if (is_alone) return multiply + vector + lds + cache;
  // Only CDNA's narrow multiplies leave the vector unit free.
  const bool overlaps = gpu::IsCdna(family) && multiplied != DataType::kFp32;
  const int64_t busiest = std::max(
      {overlaps ? std::max(multiply, vector) : multiply + vector, lds, cache});
  // Units never overlap perfectly.
  return busiest + (multiply + vector + lds + cache - busiest) / 4;
}

int64_t Occupancy(const gpu::Architecture& architecture,
                  const gpu::Kernel& kernel, int64_t registers) {
  const Family family = architecture.family;
  const gpu::Kernel::Needs needs = kernel.NeedsOn(family);
  // Four SIMDs share LDS: those of a CU, or on RDNA of a pair of CUs.
  const int64_t lds_bytes = family == Family::kCdna4 ? 160 << 10
                            : gpu::IsCdna(family)    ? 64 << 10
                                                     : 128 << 10;
  const int64_t waves = needs.threads / gpu::WaveSize(family);
  const int64_t slots = std::min<int64_t>(
      architecture.simd_registers / registers, gpu::IsCdna(family) ? 8 : 16);
  const int64_t workgroups =
      std::min(4 * slots / waves, lds_bytes / std::max(needs.lds_bytes, 1));
  return DivideRoundingUp(std::max<int64_t>(workgroups, 1) * waves, 4);
}

Wide LaunchNanoseconds(const Target& target, const LaunchWork& work) {
  const gpu::Architecture& architecture = Access::GpuOf(target);
  const Family family = architecture.family;
  const int64_t waves =
      work.kernel.NeedsOn(family).threads / gpu::WaveSize(family);
  // A workgroup of 16 waves is spread over a pair of RDNA's CUs.
  const int64_t width = !gpu::IsCdna(family) && waves >= 16 ? 2 : 1;
  const int64_t resident =
      std::max<int64_t>(Occupancy(architecture, work.kernel, work.registers) *
                            width * Simds(family) / waves,
                        1);

  // The busiest CU is bound by its units, or by its workgroups' own waits.
  const int64_t share = DivideRoundingUp(
      Clamp(work.workgroups), DivideRoundingUp(target.compute_units(), width));
  const int64_t idle_simds = DivideRoundingUp(Simds(family), waves);
  const Wide steps = Clamp(work.steps);
  const Wide busy = Clamp(steps * work.step_clocks + work.other_clocks) / width;
  const Wide alone =
      Clamp(busy * idle_simds + steps * kStepLatency + kWorkgroupLatency);
  const Wide clocks =
      std::max(share * busy, DivideRoundingUp(share, resident) * alone);
  return kLaunchNanoseconds + Clamp(clocks) * 1000 / architecture.megahertz;
}

Wide ReductionNanoseconds(const Target& target, Wide words, int64_t slices) {
  const gpu::Architecture& architecture = Access::GpuOf(target);
  // The slices are written and read, the latter eight at a time.
  return kLaunchNanoseconds +
         Clamp(words * 8) / architecture.gigabytes_per_second +
         DivideRoundingUp(slices, 8) * kStepLatency * 1000 /
             architecture.megahertz;
}

int64_t WithMemory(const Shape& shape, const Target& target, Wide nanoseconds) {
  const auto volume = [](const Spatial& s) { return Wide{s[0]} * s[1] * s[2]; };
  const Wide bytes =
      Wide{shape.groups} * SizeOf(shape.type) *
      (shape.batch * (shape.in_channels * volume(shape.input) +
                      shape.out_channels * volume(shape.output)) +
       shape.in_channels * (shape.out_channels * volume(shape.filter)));
  const int64_t compute = Clamp(nanoseconds);
  const int64_t memory =
      Clamp(bytes) / Access::GpuOf(target).gigabytes_per_second;
  return std::max(compute, memory) + std::min(compute, memory) / 4;
}

}  // namespace kiln::internal

#include "lib/gpu/igemm_cost.h"

#include <algorithm>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm_arguments.h"
#include "kernels/gpu/igemm_shape.h"
#include "kiln/internal/shape.h"
#include "kiln/target.h"
#include "lib/access.h"
#include "lib/gpu/igemm_mapping.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {
namespace {

using gpu::Family;
using gpu::IgemmShape;
using gpu::Load;
using kernels::DivideRoundingUp;

// What one CU does in a clock.
constexpr int64_t kVectorLanes = 64;
constexpr int64_t kLdsBytes = 128;
constexpr int64_t kCacheBytes = 32;
constexpr int64_t kGatheredElements = 8;

constexpr int64_t MultiplyAdds(Family family, gpu::Element element) {
  constexpr int64_t kRates[][4] = {
      // fp32, fp16, bf16, int8
      {128, 512, 512, 512},     // CDNA 2
      {128, 1024, 1024, 2048},  // CDNA 3
      {128, 2048, 2048, 4096},  // CDNA 4
      {64, 128, 64, 256},       // RDNA 2
      {64, 256, 256, 256},      // RDNA 3
      {64, 512, 512, 1024},     // RDNA 4
  };
  return kRates[static_cast<int>(family)][static_cast<int>(element)];
}

// In clocks: a load, with the barriers that follow it; and all that a workgroup
// waits for outside the main loop.
constexpr int64_t kStepLatency = 600;
constexpr int64_t kWorkgroupLatency = 3000;
constexpr int64_t kLaunchNanoseconds = 3000;

// Costs stop growing here, at some decades, so that sums of them fit.
constexpr Wide kForever = Wide{1} << 60;

int64_t Simds(Family family) { return gpu::IsCdna(family) ? 4 : 2; }

int64_t Waves(Family family, const IgemmShape& kernel) {
  return kernel.Threads(family) / gpu::WaveSize(family);
}

// The workgroups that a CU holds at once.
int64_t Occupancy(const gpu::Architecture& architecture,
                  const IgemmShape& kernel) {
  constexpr int64_t kOtherRegisters = 88;
  const Family family = architecture.family;
  const int64_t registers =
      kernel.rows * kernel.columns / kernel.Threads(family) + kOtherRegisters;
  const int64_t waves = architecture.simd_registers / registers * Simds(family);
  const int64_t lds_bytes = family == Family::kCdna4 ? 160 << 10 : 64 << 10;
  return std::max<int64_t>(std::min(waves / Waves(family, kernel),
                                    lds_bytes / kernel.LdsBytes(family)),
                           1);
}

// The clocks for which one step keeps each of a CU's units busy.
struct StepWork {
  void AddInput(const IgemmShape& kernel, int64_t lines, Load load,
                int64_t borders, bool shifts) {
    const int64_t chunks = lines * gpu::kStepChunks;
    const int64_t elements = lines * gpu::StepElements(kernel.element);
    lds += chunks * gpu::kChunkBytes / kLdsBytes;
    if (load == Load::kGather) {
      vector += elements * (5 + 2 * borders) / kVectorLanes;
      cache += elements / kGatheredElements;
    } else {
      const int64_t instructions =
          12 + 2 * borders + (load == Load::kOuter ? 8 : 0) + (shifts ? 26 : 0);
      vector += chunks * instructions / kVectorLanes;
      cache += chunks * gpu::kChunkBytes / kCacheBytes;
    }
  }

  int64_t vector = 0;
  int64_t lds = 0;
  int64_t cache = 0;
};

int64_t StepClocks(Family family, const IgemmMapping& mapping) {
  const IgemmShape& kernel = mapping.kernel->shape;
  const auto shifts = [&](const Run& run) {
    return run.has_border ||
           run.length % gpu::ChunkElements(kernel.element) != 0;
  };
  StepWork work;
  work.AddInput(kernel, kernel.rows, kernel.a_load, 3, shifts(mapping.a_run));
  work.AddInput(kernel, kernel.columns, kernel.b_load, 0,
                shifts(mapping.b_run));

  // Each wave reads its rows and columns once for each lane that needs them.
  const bool has_matrix = gpu::MatrixOperandBytes(family, kernel.element) > 0;
  const int64_t copies = !has_matrix ? 6 : family == Family::kRdna3 ? 2 : 1;
  work.lds += copies * gpu::kStepChunks * gpu::kChunkBytes *
              (kernel.rows * kernel.WaveColumns(family) +
               kernel.columns * kernel.WaveRows(family)) /
              kLdsBytes;

  const int64_t multiply = int64_t{kernel.rows} * kernel.columns *
                           gpu::StepElements(kernel.element) /
                           MultiplyAdds(family, kernel.element);
  // On RDNA the multiply takes the vector unit. Units never overlap perfectly.
  const int64_t arithmetic = gpu::IsCdna(family)
                                 ? std::max(multiply, work.vector)
                                 : multiply + work.vector;
  const int64_t busiest = std::max({arithmetic, work.lds, work.cache});
  return busiest +
         (multiply + work.vector + work.lds + work.cache - busiest) / 4;
}

// Each tensor once, and no faster for a cache.
Wide TensorBytes(const Shape& shape, gpu::Element element) {
  const auto volume = [](const Spatial& s) { return Wide{s[0]} * s[1] * s[2]; };
  return Wide{shape.groups} * gpu::SizeOf(element) *
         (shape.batch * (shape.in_channels * volume(shape.input) +
                         shape.out_channels * volume(shape.output)) +
          shape.in_channels * (shape.out_channels * volume(shape.filter)));
}

}  // namespace

int64_t IgemmNanoseconds(const Shape& shape, const Target& target,
                         const IgemmMapping& mapping, int32_t slices) {
  const gpu::Architecture& architecture = Access::GpuOf(target);
  const Family family = architecture.family;
  const IgemmShape& kernel = mapping.kernel->shape;
  const int64_t area = int64_t{kernel.rows} * kernel.columns;
  const int64_t launches = DivideRoundingUp(mapping.jobs, gpu::kMaxJobs);
  const int64_t workgroups =
      DivideRoundingUp(mapping.jobs, launches) * mapping.tiles * slices;

  // The busiest CU is bound by its units, or by its workgroups' own waits.
  const int64_t share = DivideRoundingUp(workgroups, target.compute_units());
  const Wide steps =
      Wide{mapping.segments} * DivideRoundingUp(mapping.steps, slices);
  const int64_t step = StepClocks(family, mapping);
  const int64_t ends =
      (int64_t{400} * kernel.Threads(family) + 8 * area) / kVectorLanes;
  const int64_t idle_simds =
      DivideRoundingUp(Simds(family), Waves(family, kernel));
  const Wide clocks = std::max(
      share * (steps * step + ends),
      DivideRoundingUp(share, Occupancy(architecture, kernel)) *
          (steps * (kStepLatency + step * idle_simds) + kWorkgroupLatency));

  int64_t launch = kLaunchNanoseconds +
                   static_cast<int64_t>(std::min(clocks, kForever / 1000)) *
                       1000 / architecture.megahertz;
  if (slices > 1) {
    // The slices are written and read, the latter eight at a time.
    launch += kLaunchNanoseconds +
              workgroups * area * 8 / architecture.gigabytes_per_second +
              DivideRoundingUp(slices, 8) * kStepLatency * 1000 /
                  architecture.megahertz;
  }
  const auto compute =
      static_cast<int64_t>(std::min(Wide{launches} * launch, kForever));
  const int64_t memory = static_cast<int64_t>(std::min(
                             TensorBytes(shape, kernel.element), kForever)) /
                         architecture.gigabytes_per_second;
  return std::max(compute, memory) + std::min(compute, memory) / 4;
}

}  // namespace kiln::internal

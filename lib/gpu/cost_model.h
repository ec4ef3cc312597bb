// What the GPU solvers' modelled times share.
//
// A solver counts what one step of its main loop asks of each unit of a CU
// (StepWork), and how many workgroups take how many steps (LaunchWork). The
// CostModel turns that into the time of the busiest CU, and adds the time that
// memory takes.
//
// The solvers' counts are those that //bench:kernel_report reads from the code
// objects. The rates start from the hardware's nominal ones. Bandwidth, the
// matrix rate and the time of a launch are set from what others have
// measured. docs/gpu-kernels.md gives the sources.

#ifndef KILN_LIB_GPU_COST_MODEL_H_
#define KILN_LIB_GPU_COST_MODEL_H_

#include <algorithm>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/data_type.h"
#include "lib/core/access.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {

// What one CU does in a clock.
inline constexpr int64_t kVectorLanes = 64;
inline constexpr int64_t kLdsBytesPerClock = 128;
inline constexpr int64_t kCacheBytesPerClock = 32;
inline constexpr int64_t kGatheredElements = 8;

// gfx950's LDS is twice as wide, but only the large tiles read it without bank
// conflicts.
constexpr int32_t LdsBytesPerClock(gpu::Family family,
                                   const gpu::IgemmShape& shape) {
  return kLdsBytesPerClock * (shape.LoadsIntoLds(family) ? 2 : 1);
}

// What it does of multiply-adds. A type that has no instruction of its own on a
// family is widened, and goes at the rate of the vector lanes.
constexpr int64_t MultiplyAdds(gpu::Family family, DataType type) {
  struct Rates {
    DataType type;
    int64_t cdna2, cdna3, cdna4, rdna2, rdna3, rdna4;
  };
  constexpr Rates kRates[] = {
      {DataType::kFp32, 128, 128, 128, 64, 64, 64},
      {DataType::kFp16, 512, 1024, 2048, 128, 256, 512},
      {DataType::kBf16, 512, 1024, 2048, 64, 256, 512},
      {DataType::kInt8, 512, 2048, 4096, 256, 256, 1024},
  };
  for (const Rates& rates : kRates) {
    if (rates.type != type) continue;
    switch (family) {
      case gpu::Family::kCdna2:
        return rates.cdna2;
      case gpu::Family::kCdna3:
        return rates.cdna3;
      case gpu::Family::kCdna4:
        return rates.cdna4;
      case gpu::Family::kRdna2:
        return rates.rdna2;
      case gpu::Family::kRdna3:
        return rates.rdna3;
      case gpu::Family::kRdna4:
        return rates.rdna4;
    }
  }
  return kVectorLanes;
}

// The percentage of its nominal matrix rate that a GPU keeps up, since it
// lowers its clock to stay within its power. In fp32 it is the best that MIOpen
// reaches on gfx942. For the other types it makes the model of the fastest
// known GEMM give that GEMM's measured rate. gfx90a has no such figure, and
// takes gfx942's.
constexpr int64_t SustainedPercent(gpu::Family family, DataType type) {
  if (!gpu::IsCdna(family)) return 100;
  if (type == DataType::kFp32) return 84;
  return family == gpu::Family::kCdna4 ? 92 : 69;
}

// RDNA 3 and 4 issue two fp32 FMAs in one clock where the compiler pairs them.
constexpr bool PairsFmas(gpu::Family family, DataType type) {
  return gpu::HasWmma(family) && type == DataType::kFp32;
}

// The percentage of a main loop's FMAs that the compiler pairs, at least. It
// has more to choose from where a lane has more sums.
inline constexpr int64_t kPairedMostly = 90;
constexpr int64_t PairedPercent(const gpu::Kernel& kernel) {
  if (kernel.kind == gpu::Kernel::Kind::kWinograd) {
    return kernel.winograd.is_large ? 95 : 80;
  }
  if (kernel.shape.IsDeep()) return 50;
  const bool is_narrow = std::min(kernel.shape.rows, kernel.shape.columns) < 64;
  return is_narrow ? 60 : kPairedMostly;
}

// The clocks for which `multiply_adds` keep a CU's multipliers busy. With 90%
// of them paired, 100 FMAs issue as 45 pairs and 10 single ones.
constexpr int64_t MultiplyClocks(gpu::Family family, DataType type,
                                 int64_t multiply_adds,
                                 int64_t paired_percent) {
  const int64_t issued =
      PairsFmas(family, type) ? 100 - paired_percent / 2 : 100;
  return multiply_adds * issued /
         (MultiplyAdds(family, type) * SustainedPercent(family, type));
}

constexpr int64_t Simds(gpu::Family family) {
  return gpu::IsCdna(family) ? 4 : 2;
}

// How many lanes read each chunk of a fragment, on average.
constexpr int64_t FragmentCopies(gpu::Family family, DataType type) {
  if (gpu::MatrixOperandBytes(family, type) == 0) return 6;
  return family == gpu::Family::kRdna3 ? 2 : 1;
}

// A lane's instructions for each chunk of a fragment: a read and a wait.
constexpr int64_t PerFragmentChunk(gpu::Family family, DataType type) {
  return 2 +
         (gpu::WidensFragments(family, type) ? gpu::ChunkElements(type) : 0);
}

// The clocks for which one step of one workgroup keeps each of a CU's units
// busy.
struct StepWork {
  // The clocks of the whole step. It never falls when a unit's work grows.
  constexpr int64_t Clocks(gpu::Family family, DataType multiplied) const {
    const int64_t all = multiply + vector + lds + cache;
    if (is_alone) return all;
    // Only CDNA's narrow multiplies leave the vector unit free.
    const bool overlaps = gpu::IsCdna(family) && multiplied != DataType::kFp32;
    const int64_t busiest =
        std::max(overlaps ? std::max(multiply, vector) : multiply + vector,
                 std::max(lds, cache));
    // Units never overlap perfectly.
    return busiest + (all - busiest) / 4;
  }

  int64_t multiply = 0;
  int64_t vector = 0;  // Every other instruction.
  int64_t lds = 0;
  int64_t cache = 0;
  // Set if no other workgroup shares the CU, so that the barriers around the
  // multiply keep the units from working at the same time.
  bool is_alone = false;
};

// The waves that a SIMD holds at once. `registers` are those of a lane.
constexpr int64_t Occupancy(const gpu::Architecture& architecture,
                            const gpu::Kernel& kernel, int64_t registers) {
  const gpu::Family family = architecture.family;
  const gpu::Kernel::Needs needs = kernel.NeedsOn(family);
  // Four SIMDs share LDS: those of a CU, or on RDNA of a pair of CUs.
  const int64_t lds_bytes = family == gpu::Family::kCdna4 ? 160 << 10
                            : gpu::IsCdna(family)         ? 64 << 10
                                                          : 128 << 10;
  const int64_t waves = needs.threads / gpu::WaveSize(family);
  const int64_t slots = std::min<int64_t>(
      architecture.simd_registers / registers, gpu::IsCdna(family) ? 8 : 16);
  const int64_t workgroups =
      std::min(4 * slots / waves, lds_bytes / std::max(needs.lds_bytes, 1));
  return kernels::DivideRoundingUp(std::max<int64_t>(workgroups, 1) * waves, 4);
}

// How the workgroups of a kernel sit on the CUs.
struct Residency {
  static constexpr Residency Of(const gpu::Architecture& architecture,
                                const gpu::Kernel& kernel, int64_t registers) {
    const gpu::Family family = architecture.family;
    const int64_t waves =
        kernel.NeedsOn(family).threads / gpu::WaveSize(family);
    const bool takes_pair = !gpu::IsCdna(family) && waves >= 16;
    const int64_t resident = Occupancy(architecture, kernel, registers) *
                             (takes_pair ? 2 : 1) * Simds(family) / waves;
    return {
        takes_pair, static_cast<int8_t>(std::max<int64_t>(resident, 1)),
        static_cast<int8_t>(kernels::DivideRoundingUp(Simds(family), waves))};
  }

  // A workgroup of 16 waves is spread over a pair of RDNA's CUs.
  bool takes_pair;
  // The workgroups that such a pair, or else one CU, holds at once.
  int8_t resident;
  // A workgroup with fewer waves than the CU has SIMDs is this many times
  // slower when it is alone.
  int8_t slowdown_alone;
};

// The workgroups of one launch.
struct LaunchWork {
  Residency residency;
  Wide workgroups;
  Wide steps;               // Of the longest workgroup.
  Wide mean_steps = steps;  // Fewer, if phases differ in their taps.
  int64_t step_clocks;
  Wide other_clocks;  // All that a workgroup does outside its steps.
  int barriers = 2;   // In a step.
};

// Times of one problem on one GPU, in nanoseconds. They stop growing at some
// days, so that sums of them fit.
class CostModel {
 public:
  explicit CostModel(const Request& request)
      : architecture_(Access::GpuOf(request.target)),
        units_(request.target.compute_units()),
        memory_(ToMove(request.tensor_bytes)),
        fp16_as_bf16_(request.fp16_as_bf16) {}

  const gpu::Architecture& architecture() const { return architecture_; }
  gpu::Family family() const { return architecture_.family; }
  bool fp16_as_bf16() const { return fp16_as_bf16_; }

  Wide Launch(const LaunchWork& work) const {
    const auto [takes_pair, resident, slowdown_alone] = work.residency;
    const auto busy = [&](Wide steps) -> Wide {
      return Clamp(Wide{Clamp(steps)} * work.step_clocks + work.other_clocks) >>
             (takes_pair ? 1 : 0);
    };
    const auto alone = [&](Wide steps) -> Wide {
      return Clamp(busy(steps) * slowdown_alone +
                   Wide{Clamp(steps)} * (kStepLatency / 2) * work.barriers +
                   kWorkgroupLatency);
    };
    // The busiest CU is bound by its units, by its workgroups' own waits, or by
    // the longest workgroup.
    const int64_t share = kernels::DivideRoundingUp(
        Clamp(work.workgroups), takes_pair ? (units_ + 1) / 2 : units_);
    return kLaunchNanoseconds +
           InNanoseconds(std::max({share * busy(work.mean_steps),
                                   kernels::DivideRoundingUp(share, resident) *
                                       alone(work.mean_steps),
                                   alone(work.steps)}));
  }

  // Of the launch that adds up a split sum, and of writing its `words`.
  Wide Reduction(Wide words, int64_t slices) const {
    // The slices are written and read, the latter several at a time.
    return kLaunchNanoseconds + ToMove(words * 8) +
           InNanoseconds(
               Wide{kernels::DivideRoundingUp(slices, gpu::kReduceLoads)} *
               kStepLatency);
  }

  // Of repacking so many bytes, which are read once and written once.
  Wide Copy(int64_t bytes, int64_t launches) const {
    return Wide{launches} * (kLaunchNanoseconds + InNanoseconds(kStepLatency)) +
           ToMove(Wide{bytes} * 2);
  }

  // The cost of a run whose launches take this long. Memory moves each tensor
  // once meanwhile, but not before the first has started, and it does not
  // overlap perfectly.
  int64_t Total(Wide launches) const {
    const int64_t compute = Clamp(launches) - kLaunchNanoseconds;
    return kLaunchNanoseconds + std::max(compute, memory_) +
           std::min(compute, memory_) / 4;
  }

  // A lower bound on the cost of any run whose workgroups are busy for `clocks`
  // in all. It takes one launch, and shares the clocks evenly among the CUs.
  int64_t LeastTotal(Wide clocks) const {
    // Well below where the other times stop growing.
    constexpr Wide kMostClocks = Wide{1} << 44;
    const int64_t each =
        static_cast<int64_t>(std::min(clocks, kMostClocks)) / (units_ + 1);
    return Total(kLaunchNanoseconds +
                 InNanoseconds(std::max(std::min(each, int64_t{1} << 36),
                                        kStepLatency / 2 + kWorkgroupLatency)));
  }

  static int64_t Clamp(Wide value) {
    return static_cast<int64_t>(std::min(value, Wide{1} << 50));
  }

 private:
  // In clocks: a load, with the two barriers that follow it; and all that a
  // workgroup waits for outside the main loop.
  static constexpr int64_t kStepLatency = 600;
  static constexpr int64_t kWorkgroupLatency = 3000;
  // With those, the shortest run takes as long as MIOpen's shortest do.
  static constexpr int64_t kLaunchNanoseconds = 7000;

  // Memory gives at best three quarters of its nominal bandwidth.
  int64_t ToMove(Wide bytes) const {
    return Clamp(bytes) * 4 / (int64_t{3} * architecture_.gigabytes_per_second);
  }

  int64_t InNanoseconds(Wide clocks) const {
    return Clamp(clocks) * 1000 / architecture_.megahertz;
  }

  const gpu::Architecture& architecture_;
  int64_t units_;
  int64_t memory_;
  bool fp16_as_bf16_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_COST_MODEL_H_

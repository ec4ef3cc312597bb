// The GPUs that Kiln can be built for.

#ifndef KILN_KERNELS_GPU_ARCHITECTURE_H_
#define KILN_KERNELS_GPU_ARCHITECTURE_H_

#include <string_view>

#include "kernels/gpu/family.h"

namespace kiln::gpu {

// The figures are nominal, for the largest product or one die of it. They serve
// only the cost model.
struct Architecture {
  char name[8];
  Family family;
  int compute_units;
  int megahertz;
  int gigabytes_per_second;
  int simd_registers;  // For each lane.
};

inline constexpr Architecture kArchitectures[] = {
    {"gfx90a", Family::kCdna2, 110, 1700, 1600, 512},
    {"gfx942", Family::kCdna3, 304, 2100, 5300, 512},
    {"gfx950", Family::kCdna4, 256, 2400, 8000, 512},
    {"gfx1030", Family::kRdna2, 80, 2300, 576, 1024},
    {"gfx1031", Family::kRdna2, 40, 2600, 432, 1024},
    {"gfx1032", Family::kRdna2, 32, 2600, 280, 1024},
    {"gfx1033", Family::kRdna2, 8, 1600, 102, 1024},
    {"gfx1034", Family::kRdna2, 16, 2800, 144, 1024},
    {"gfx1035", Family::kRdna2, 12, 2400, 102, 1024},
    {"gfx1036", Family::kRdna2, 2, 2200, 83, 1024},
    {"gfx1100", Family::kRdna3, 96, 2500, 960, 1536},
    {"gfx1101", Family::kRdna3, 60, 2400, 624, 1536},
    {"gfx1102", Family::kRdna3, 32, 2700, 288, 1024},
    {"gfx1103", Family::kRdna3, 12, 2700, 100, 1024},
    {"gfx1150", Family::kRdna3, 16, 2900, 120, 1024},
    {"gfx1151", Family::kRdna3, 40, 2900, 256, 1536},
    {"gfx1152", Family::kRdna3, 8, 3000, 120, 1024},
    {"gfx1153", Family::kRdna3, 4, 2900, 120, 1024},
    {"gfx1200", Family::kRdna4, 32, 3100, 320, 1536},
    {"gfx1201", Family::kRdna4, 64, 3000, 640, 1536},
};

// Returns null if there is none of that name.
constexpr const Architecture* FindArchitecture(std::string_view name) {
  for (const Architecture& architecture : kArchitectures) {
    if (architecture.name == name) return &architecture;
  }
  return nullptr;
}

// The *generic target* of a family, whose code objects run on all of its
// architectures. They need HIP 6.4 or later. It is empty if the family has only
// one architecture.
constexpr std::string_view GenericTarget(Family family) {
  switch (family) {
    case Family::kRdna2:
      return "gfx10-3-generic";
    case Family::kRdna3:
      return "gfx11-generic";
    case Family::kRdna4:
      return "gfx12-generic";
    case Family::kCdna2:
    case Family::kCdna3:
    case Family::kCdna4:
      break;
  }
  return {};
}

// Whether a code object that was compiled for `target` runs on `architecture`.
constexpr bool RunsOn(std::string_view target,
                      const Architecture& architecture) {
  return target == architecture.name ||
         (!target.empty() && target == GenericTarget(architecture.family));
}

// The first architecture that runs `target`'s code objects, or null if none.
constexpr const Architecture* FirstThatRuns(std::string_view target) {
  for (const Architecture& architecture : kArchitectures) {
    if (RunsOn(target, architecture)) return &architecture;
  }
  return nullptr;
}

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_ARCHITECTURE_H_

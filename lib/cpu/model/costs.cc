#include "lib/cpu/model/costs.h"

#include <array>
#include <cstddef>
#include <string_view>

#include "kernels/cpu/instruction_sets.h"

namespace kiln::cpu {
namespace {

struct Fit {
  std::string_view set;
  Costs costs;
};

// Each row is what `//bench:fit` prints. docs/performance.md has the command
// and the machine. A set with no row, and no base that has one, takes the
// first.
// clang-format off
constexpr Fit kFits[] = {
    {"avx2", {147, 58, 0, 1084, 58, 107, 74, 899, 599, 1575, 16307, 841, 33560, 396, 883, 11995, 24031, 1859, 808, 117, 206, 2710, 455, 1878, 953, 593, 2324, 1565, 838, 512, 2094, 2090, 2115, 79855, 367169, 549837}},
    {"avx_vnni", {133, 0, 32, 907, 75, 131, 65, 1606, 509, 1726, 17972, 670, 36686, 434, 911, 12047, 24079, 1958, 726, 309, 173, 2706, 415, 1810, 812, 408, 2008, 1692, 869, 559, 1928, 1318, 1703, 70499, 324482, 712905}},
    {"avx512", {192, 133, 19, 1258, 233, 185, 129, 1050, 735, 2320, 14192, 768, 48350, 0, 2151, 50496, 43632, 3645, 1054, 376, 0, 8506, 316, 2072, 1584, 445, 2481, 2262, 1800, 864, 3070, 1153, 1541, 60474, 351803, 975548}},
    {"avx512_vnni", {175, 0, 0, 1267, 218, 180, 132, 703, 634, 2256, 16585, 675, 43634, 0, 1814, 43562, 37778, 3238, 1037, 580, 0, 7436, 251, 1920, 1209, 601, 2280, 1896, 1653, 867, 2841, 1098, 1321, 53097, 312986, 1075631}},
    {"avx512_bf16", {262, 0, 80, 261, 178, 126, 88, 1182, 467, 1033, 9679, 697, 62310, 41, 935, 20784, 24897, 1579, 622, 240, 0, 5525, 287, 561, 354, 262, 472, 2118, 1080, 1021, 2236, 1109, 1182, 54837, 343013, 835140}},
};
// clang-format on

constexpr const Costs* Find(const InstructionSet& set) {
  for (const Fit& fit : kFits) {
    if (fit.set == set.name) return &fit.costs;
  }
  return set.base.empty() ? &kFits[0].costs : Find(*BaseOf(set));
}

}  // namespace

const Costs& CostsOf(const InstructionSet& set) {
  static constexpr auto kBySet = [] {
    std::array<const Costs*, kInstructionSetCount> by_set = {};
    for (size_t i = 0; i < kInstructionSetCount; ++i) {
      by_set[i] = Find(kInstructionSets[i]);
    }
    return by_set;
  }();
  return *kBySet[&set - kInstructionSets];
}

}  // namespace kiln::cpu

#include "kiln/target.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "lib/cpu/cpuid.h"

namespace kiln {
namespace {

struct Architecture {
  std::string_view name;
  int compute_units;  // Of the largest product, or of one die of it.
};

// The CPUs come first, in the order of InstructionSet.
constexpr Architecture kArchitectures[] = {
    {"portable", 0}, {"avx2", 0},     {"avx512", 0},   {"gfx90a", 110},
    {"gfx942", 304}, {"gfx950", 256}, {"gfx1030", 80}, {"gfx1100", 96},
    {"gfx1151", 40}, {"gfx1201", 64},
};

constexpr int kMaxComputeUnits = 4096;

}  // namespace

Target Target::Cpu() {
  return {static_cast<uint8_t>(internal::WidestInstructionSet()), 0};
}

absl::StatusOr<Target> Target::Parse(std::string_view name) {
  if (name == "cpu") return Cpu();
  const size_t at = name.find('@');
  const auto* found = std::ranges::find(kArchitectures, name.substr(0, at),
                                        &Architecture::name);
  const auto fail = [&](std::string_view advice) {
    return absl::InvalidArgumentError(
        absl::StrCat("target is '", absl::CHexEscape(name), "'; ", advice));
  };
  if (found == std::end(kArchitectures)) {
    std::string names = "it must be one of cpu";
    for (const Architecture& known : kArchitectures) {
      absl::StrAppend(&names, ", ", known.name);
    }
    return fail(names);
  }
  int units = found->compute_units;
  if (at != std::string_view::npos &&
      (units == 0 || !absl::SimpleAtoi(name.substr(at + 1), &units) ||
       units < 1 || units > kMaxComputeUnits)) {
    return fail(absl::StrCat("only a GPU takes a CU count, from 1 to ",
                             kMaxComputeUnits));
  }
  return Target(static_cast<uint8_t>(found - kArchitectures), units);
}

std::string_view Target::architecture() const {
  return kArchitectures[index_].name;
}

}  // namespace kiln

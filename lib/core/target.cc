#include "kiln/target.h"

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
#include "kernels/cpu/instruction_sets.h"
#include "kernels/gpu/architecture.h"
#include "lib/core/access.h"
#include "lib/cpu/host.h"

namespace kiln {
namespace {

// Targets are numbered through the instruction sets, and then through the GPUs.
constexpr size_t kFirstGpu = cpu::kInstructionSetCount;
constexpr size_t kTargets = kFirstGpu + std::size(gpu::kArchitectures);

std::string_view NameOf(size_t index) {
  return index < kFirstGpu ? cpu::kInstructionSets[index].name
                           : gpu::kArchitectures[index - kFirstGpu].name;
}

constexpr int kMaxComputeUnits = 4096;

}  // namespace

Target Target::Cpu() {
  return {static_cast<uint8_t>(internal::PreferredInstructionSet()), 0};
}

absl::StatusOr<Target> Target::Parse(std::string_view name) {
  if (name == "cpu") return Cpu();
  const size_t at = name.find('@');
  size_t index = 0;
  while (index < kTargets && NameOf(index) != name.substr(0, at)) ++index;
  const auto fail = [&](std::string_view advice) {
    return absl::InvalidArgumentError(absl::StrCat(
        "target is '", absl::Utf8SafeCHexEscape(name), "'; ", advice));
  };
  if (index == kTargets) {
    std::string names = "it must be one of cpu";
    for (size_t i = 0; i < kTargets; ++i) {
      absl::StrAppend(&names, ", ", NameOf(i));
    }
    return fail(names);
  }
  int units = index < kFirstGpu
                  ? 0
                  : gpu::kArchitectures[index - kFirstGpu].compute_units;
  if (at != std::string_view::npos &&
      (units == 0 || !absl::SimpleAtoi(name.substr(at + 1), &units) ||
       units < 1 || units > kMaxComputeUnits)) {
    return fail(absl::StrCat("only a GPU takes a CU count, from 1 to ",
                             kMaxComputeUnits));
  }
  return Target(static_cast<uint8_t>(index), units);
}

std::string_view Target::architecture() const { return NameOf(index_); }

const gpu::Architecture& internal::Access::GpuOf(const Target& target) {
  return gpu::kArchitectures[target.index_ - kFirstGpu];
}

}  // namespace kiln

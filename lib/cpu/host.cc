#include "lib/cpu/host.h"

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/isa/compiled.h"
#include "lib/cpu/platform.h"

namespace kiln::internal {
namespace {

constinit std::atomic<cpu::Features> hidden_features = 0;

cpu::Features HostFeatures() {
  // Asked once: in a virtual machine, detection traps and takes microseconds.
  // Unlike a static's own guard, pthread_once starts again in the child of a
  // fork that interrupted it.
  static constinit pthread_once_t once = PTHREAD_ONCE_INIT;
  static constinit cpu::Features detected = 0;
  pthread_once(&once, [] { detected = DetectFeatures(); });
  return detected & ~hidden_features.load(std::memory_order_relaxed);
}

}  // namespace

bool HostRuns(const cpu::InstructionSet& set) {
  return set.RunsOn(HostFeatures()) && cpu::CompiledKernels(set) != nullptr;
}

absl::Status CheckHostRuns(const cpu::InstructionSet& set) {
  if (HostRuns(set)) return absl::OkStatus();
  std::string message =
      absl::StrCat("the target is ", std::string(set.name),
                   cpu::CompiledKernels(set) == nullptr
                       ? ", but this build of Kiln has no kernels for it"
                       : ", but this CPU lacks instructions that it needs");
  const char* separator = "; it runs only ";
  for (const cpu::InstructionSet& other : cpu::kInstructionSets) {
    if (!HostRuns(other)) continue;
    absl::StrAppend(&message, separator, std::string(other.name));
    separator = ", ";
  }
  return absl::FailedPreconditionError(message);
}

size_t PreferredInstructionSet() {
  static_assert(cpu::kInstructionSets[0].needs == 0,
                "the first row is for a machine that runs no other");
  size_t index = cpu::kInstructionSetCount - 1;
  const auto suits = [](const cpu::InstructionSet& set) {
    return HostRuns(set) && (HostFeatures() & set.wants) == set.wants;
  };
  while (index > 0 && !suits(cpu::kInstructionSets[index])) --index;
  return index;
}

ScopedHiddenFeatures::ScopedHiddenFeatures(cpu::Features features)
    : hidden_before_(hidden_features.fetch_or(features)) {}

ScopedHiddenFeatures::~ScopedHiddenFeatures() {
  hidden_features = hidden_before_;
}

}  // namespace kiln::internal

// Which instruction sets this process can run.

#ifndef KILN_LIB_CPU_HOST_H_
#define KILN_LIB_CPU_HOST_H_

#include <cstddef>

#include "absl/status/status.h"
#include "kernels/cpu/instruction_sets.h"

namespace kiln::internal {

// Whether the build has the code of `set`, and the machine all that it needs.
bool HostRuns(const cpu::InstructionSet& set);

// The same as a status: kFailedPrecondition, with the reason, if not.
absl::Status CheckHostRuns(const cpu::InstructionSet& set);

// The index of the last row of kInstructionSets that the host runs, and has
// the wants of.
size_t PreferredInstructionSet();

// For tests. While one exists, the machine seems to lack these features, to all
// threads. Features cannot be added, so no test can make code run that faults.
class ScopedHiddenFeatures {
 public:
  explicit ScopedHiddenFeatures(cpu::Features features);
  ScopedHiddenFeatures(const ScopedHiddenFeatures&) = delete;
  ScopedHiddenFeatures& operator=(const ScopedHiddenFeatures&) = delete;
  ~ScopedHiddenFeatures();

 private:
  const cpu::Features hidden_before_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_HOST_H_

// All that the host code needs from one family of processors. Each family has a
// file that defines these, such as platform_x86.cc.

#ifndef KILN_LIB_CPU_PLATFORM_H_
#define KILN_LIB_CPU_PLATFORM_H_

#include <cstdint>

#include "kernels/cpu/instruction_sets.h"

namespace kiln::internal {

// The features that both the processor and the operating system support. It
// may be slow; host.h remembers the answer.
cpu::Features DetectFeatures();

// Tells the processor that this thread is waiting in a loop.
void PauseWhileSpinning();

// Rounds to nearest, keeps subnormals and masks exceptions, and then restores
// the thread's mode and flags.
class ScopedDefaultFloatMode {
 public:
  ScopedDefaultFloatMode();
  ScopedDefaultFloatMode(const ScopedDefaultFloatMode&) = delete;
  ScopedDefaultFloatMode& operator=(const ScopedDefaultFloatMode&) = delete;
  ~ScopedDefaultFloatMode();

 private:
  const uint64_t saved_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_PLATFORM_H_

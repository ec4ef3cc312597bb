// Finds the main loop of a compiled convolution kernel.

#ifndef KILN_BENCH_INSPECT_MAIN_LOOP_H_
#define KILN_BENCH_INSPECT_MAIN_LOOP_H_

#include <vector>

#include "bench/inspect/code_object_reader.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/kernels.h"

namespace kiln::bench {

// The loop's instructions, by when a wave runs them. All are empty if there is
// no such loop.
struct MainLoop {
  // In each step. A loop within the step is here as often as it turns.
  std::vector<Instruction> step;
  // In a step where some lane's chunk had to be moved, of A and of B together.
  std::vector<Instruction> shifts;
  // Once for each channel loop.
  std::vector<Instruction> channel_loop;
  // Once for each K table.
  std::vector<Instruction> table;
};

// The direct kernel's step is one K index for kMaxThreadRows rows. A kernel
// that CanMultiplyAsBf16 has two main loops, and `fp16_as_bf16` says which to
// find.
MainLoop FindMainLoop(gpu::Family family, const gpu::Kernel& kernel,
                      const CompiledKernel& compiled, bool fp16_as_bf16);

bool IsMultiply(const Instruction& instruction);

}  // namespace kiln::bench

#endif  // KILN_BENCH_INSPECT_MAIN_LOOP_H_

// Cooperative threads for x86-64. swapcontext would make a system call at each
// switch, and there is a switch for each lane of each matrix instruction.

#ifndef KILN_BENCH_SIMULATOR_FIBER_H_
#define KILN_BENCH_SIMULATOR_FIBER_H_

#include <cstddef>
#include <span>

namespace kiln::simulator {

// A suspended fiber is its stack pointer.
using Fiber = void*;

// `entry` must never return. What `stack` held before is forgotten.
Fiber MakeFiber(std::span<std::byte> stack, void (*entry)());

// Suspends the caller into `from`, and resumes `to`.
void SwitchFiber(Fiber* from, Fiber to);

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_FIBER_H_

#include "bench/simulator/fiber.h"

#include <sanitizer/asan_interface.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

namespace kiln::simulator {

Fiber MakeFiber(std::span<std::byte> stack, void (*entry)()) {
  ASAN_UNPOISON_MEMORY_REGION(stack.data(), stack.size());
  // What SwitchFiber pops: six registers and where to go. Above those is the
  // place of `entry`'s return address, which a call leaves at the same
  // alignment.
  const std::array<uintptr_t, 8> frame = {
      0, 0, 0, 0, 0, 0, reinterpret_cast<uintptr_t>(entry), 0};
  std::byte* top = stack.data() + stack.size();
  top -= reinterpret_cast<uintptr_t>(top) % 16 + sizeof(frame);
  return std::memcpy(top, frame.data(), sizeof(frame));
}

[[gnu::naked, gnu::noinline]] void SwitchFiber(Fiber* /*from*/, Fiber /*to*/) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
      "mov %rsp, (%rdi);"
      "mov %rsi, %rsp;"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp;"
      "ret");
}

}  // namespace kiln::simulator

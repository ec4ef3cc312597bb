// A stencil (kiln/internal/traversal.h) on the CPU.
//
// The outputs are cut into tiles. The micro-kernel takes floats where they lie
// if their lanes are neighbours, as channels-last ones are. Otherwise a tile's
// box of the source is copied to the scratch with the lanes fastest, and its
// outputs are copied back.
//
// An output takes its taps in order, so the tiles have no effect on the bits.

#ifndef KILN_KERNELS_CPU_OPS_STENCIL_H_
#define KILN_KERNELS_CPU_OPS_STENCIL_H_

#include <cstdint>

#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/scratch.h"
#include "kiln/internal/traversal.h"

namespace kiln::cpu {

class StencilLoops {
 public:
  StencilLoops(const KernelSet& kernels, const internal::Stencil& stencil);

  int64_t tiles() const { return tiles_.count(); }
  void Run(int64_t tile, Scratch& scratch) const;

 private:
  class Task;

  const KernelSet& kernels_;
  const internal::Stencil& stencil_;
  const Tiling tiles_;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_OPS_STENCIL_H_

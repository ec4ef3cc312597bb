#ifndef KILN_KERNELS_CPU_SCRATCH_H_
#define KILN_KERNELS_CPU_SCRATCH_H_

#include "kernels/cpu/igemm/igemm.h"
#include "kernels/cpu/winograd/winograd.h"

namespace kiln::cpu {

// One thread's working memory. Its size does not depend on the problem, and it
// carries nothing from one task to the next.
struct Scratch {
  IgemmScratch igemm;
  WinogradScratch winograd;
};

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_SCRATCH_H_

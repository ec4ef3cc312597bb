// The output stage by its definition, in fp64.

#ifndef KILN_BENCH_REFERENCE_FUSION_H_
#define KILN_BENCH_REFERENCE_FUSION_H_

#include "kiln/fusion.h"

namespace kiln::reference {

double Activate(const Fusion& fusion, double x);

struct Bounded {
  double value = 0;
  double error = 0;  // The most that fp32 arithmetic may be off.
};

// Takes the parameters from `fusion`, but not its pointers. docs/accuracy.md
// derives the error.
Bounded Fuse(const Fusion& fusion, const Bounded& sum, double residual,
             double bias);

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_FUSION_H_

#ifndef KILN_BENCH_SIMULATOR_PROGRAMS_H_
#define KILN_BENCH_SIMULATOR_PROGRAMS_H_

#include <span>

#include "bench/simulator/lane.h"
#include "kernels/gpu/family.h"

namespace kiln::simulator {

// In the order of gpu::kKernels. programs.cc is compiled once for each family.
template <gpu::Family kFamily>
std::span<const Program> ProgramsOf();

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_PROGRAMS_H_

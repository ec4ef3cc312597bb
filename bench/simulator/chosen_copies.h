// Finds the workgroups of the launches that repack, whose copies the chosen
// workgroups of the implicit GEMM will read.

#ifndef KILN_BENCH_SIMULATOR_CHOSEN_COPIES_H_
#define KILN_BENCH_SIMULATOR_CHOSEN_COPIES_H_

#include <cstdint>
#include <deque>
#include <set>
#include <vector>

#include "bench/simulator/simulator.h"
#include "kiln/plan.h"

namespace kiln::simulator {

// For each of the plan's launches that repacks, in order: those workgroups, and
// its first and its last. `bytes` is as for ChooseWorkgroups.
std::deque<std::vector<Grid>> ChooseCopies(const Plan& plan,
                                           const std::set<int64_t>& bytes);

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_CHOSEN_COPIES_H_

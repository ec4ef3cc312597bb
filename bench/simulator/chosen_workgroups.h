// Finds the workgroups of a launch that compute given outputs.

#ifndef KILN_BENCH_SIMULATOR_CHOSEN_WORKGROUPS_H_
#define KILN_BENCH_SIMULATOR_CHOSEN_WORKGROUPS_H_

#include <cstdint>
#include <set>
#include <vector>

#include "bench/simulator/simulator.h"

namespace kiln::simulator {

// Those that write the output at any of the `bytes`, and the first and the last
// of each job, each with all its slices.
//
// A persistent workgroup's share of a large problem is still too large. So for
// Winograd this raises `n_groups` in the launch's arguments to the count of
// work items, and chooses among those.
//
// For a launch that repacks, see chosen_copies.h.
std::vector<Grid> ChooseWorkgroups(const PendingLaunch& launch,
                                   const std::set<int64_t>& bytes);

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_CHOSEN_WORKGROUPS_H_

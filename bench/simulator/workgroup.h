// Runs the lanes of one workgroup at a time, as fibers.

#ifndef KILN_BENCH_SIMULATOR_WORKGROUP_H_
#define KILN_BENCH_SIMULATOR_WORKGROUP_H_

#include <array>
#include <cstdint>
#include <deque>
#include <optional>

#include "bench/simulator/findings.h"
#include "bench/simulator/lane.h"
#include "bench/simulator/memory.h"
#include "kernels/gpu/family.h"

namespace kiln::simulator {

struct WorkgroupTask {
  gpu::Family family;
  const Program& program;
  const void* arguments;
  std::array<uint32_t, 3> index;
  Actor actor;
  bool counts_conflicts;  // That is slow, so it stops after some barriers.
  std::deque<Region>& memory;
  Counters& counters;
};

// Stops at the first fault. Only one thread may be in here at a time.
std::optional<Fault> RunWorkgroup(const WorkgroupTask& task);

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_WORKGROUP_H_

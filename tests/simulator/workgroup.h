// Runs the lanes of one workgroup at a time, as fibers.

#ifndef KILN_TESTS_SIMULATOR_WORKGROUP_H_
#define KILN_TESTS_SIMULATOR_WORKGROUP_H_

#include <array>
#include <cstdint>
#include <deque>
#include <optional>

#include "kernels/gpu/family.h"
#include "tests/simulator/findings.h"
#include "tests/simulator/lane.h"
#include "tests/simulator/memory.h"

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

#endif  // KILN_TESTS_SIMULATOR_WORKGROUP_H_

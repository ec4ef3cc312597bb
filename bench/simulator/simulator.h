// Kiln's GPU simulator.
//
// It runs the kernels' own source, compiled for the host, behind the HIP calls
// of lib/hip/api.h. So dispatch, argument packing and launch code run as they
// would on a GPU. It says nothing about time, or about the compiler's output.

#ifndef KILN_BENCH_SIMULATOR_SIMULATOR_H_
#define KILN_BENCH_SIMULATOR_SIMULATOR_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "bench/reference/guarded_buffer.h"
#include "bench/simulator/findings.h"
#include "bench/simulator/lane.h"
#include "bench/simulator/memory.h"
#include "kernels/gpu/family.h"

namespace kiln::simulator {

using Grid = std::array<uint32_t, 3>;

struct PendingLaunch {
  gpu::Family family;
  std::string_view kernel;
  Grid grid;
  void* arguments;  // The launch's own copy.
};

// Global memory, and the means to launch kernels on it.
class Simulator {
 public:
  struct Options {
    // If set, lists the workgroups of a launch that are to run, in order.
    std::function<std::vector<Grid>(const PendingLaunch&)> choose = {};
    // Of the first workgroup of each launch.
    bool counts_conflicts = false;
  };

  Simulator() = default;
  explicit Simulator(Options options) : options_(std::move(options)) {}

  // The region lives as long as the simulator.
  Region& Map(Region::Description description);
  // The same for memory of its own.
  std::byte* AllocateWorkspace(size_t bytes);

  // Runs at once. Calls from several threads take turns. After a fault, nothing
  // more runs. Returns whether there has been none.
  bool Launch(gpu::Family family, const Program& program, const Grid& grid,
              unsigned threads, std::span<const std::byte> arguments);

  const std::optional<Fault>& fault() const { return fault_; }
  const Counters& counters() const { return counters_; }

 private:
  Options options_;
  std::deque<reference::GuardedBuffer> allocated_;
  std::deque<Region> memory_;
  Counters counters_;
  std::optional<Fault> fault_;
};

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_SIMULATOR_H_

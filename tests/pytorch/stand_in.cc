// Simulated GPUs and their memory, for rocm_test.py.

#include <cstddef>
#include <deque>

#include "bench/reference/guarded_buffer.h"
#include "bench/simulator/memory.h"
#include "bench/simulator/runtime.h"
#include "bench/simulator/simulator.h"

namespace kiln::test {
namespace {

struct Machine {
  static Machine& Get() {
    static auto* const kMachine = new Machine;
    return *kMachine;
  }

  std::deque<reference::GuardedBuffer> buffers;
  simulator::Simulator simulator;
  // Kiln has no kernels for the last.
  simulator::Runtime runtime{
      simulator, {{"gfx1100", 48}, {"gfx942:xnack-", 304}, {"gfx908", 120}}};
};

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): Python calls them.
extern "C" {

void* StandInAllocate(size_t bytes) {
  Machine& machine = Machine::Get();
  reference::GuardedBuffer& buffer = machine.buffers.emplace_back(
      reference::GuardedBuffer::Create(bytes, reference::Guard::kAfter)
          .value());
  machine.simulator.Map({.name = "memory",
                         .bytes = buffer.bytes(),
                         .use = simulator::Region::Use::kUpdated,
                         .element_bytes = 2});
  return buffer.data();
}

void* StandInLastStream() { return Machine::Get().runtime.last_stream; }

size_t StandInLoadedModules() { return Machine::Get().runtime.loaded_modules; }
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace kiln::test

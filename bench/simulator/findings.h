// What the simulator reports.

#ifndef KILN_BENCH_SIMULATOR_FINDINGS_H_
#define KILN_BENCH_SIMULATOR_FINDINGS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string>

namespace kiln::simulator {

enum class FaultKind : uint8_t {
  kLaunch,       // One that HIP would refuse, or that does not fit the kernel.
  kDescriptor,   // It covers more than one tensor's addresses.
  kStrayAccess,  // Outside its descriptor, and not masked on purpose.
  kStraddle,     // Across its descriptor's end.
  kGap,          // Between the elements of a strided tensor.
  kWrongWay,     // A write to an input, or a read of the output.
  kUnwrittenRead,  // Of the workspace.
  kTwoWorkgroups,  // They touch one address, and one of them writes.
  kUnwrittenOutput,
  kLdsBounds,  // Or alignment.
  kUnwrittenLdsRead,
  kLdsRace,        // Two lanes touch one word with no barrier, and one writes.
  kDivergence,     // Not all reach the same barrier or matrix instruction.
  kMatrixOperand,  // On RDNA 3, the halves of a wave differ.
};

struct Fault {
  FaultKind kind;
  std::string text;
};

struct Counters {
  // Loaded and stored.
  int64_t bytes() const {
    int64_t sum = 0;
    for (size_t i = 0; i < loads.size(); ++i) {
      sum += static_cast<int64_t>(i) * (loads[i] + stores[i]);
    }
    return sum;
  }

  std::map<std::string, int64_t> launches;  // By kernel.
  int64_t workgroups = 0;
  // Of single lanes that were not masked, by their width in bytes.
  std::array<int64_t, 17> loads = {};
  std::array<int64_t, 17> stores = {};
  int64_t matrix_instructions = 0;
  // Of a sample: the clocks that LDS would take, and those that are conflicts.
  int64_t lds_clocks = 0;
  int64_t lds_conflict_clocks = 0;
};

// Several lines, each marked as simulated.
std::string Describe(const Counters& counters);

}  // namespace kiln::simulator

#endif  // KILN_BENCH_SIMULATOR_FINDINGS_H_

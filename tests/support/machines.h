// The instruction sets that a test can run on here.

#ifndef KILN_TESTS_SUPPORT_MACHINES_H_
#define KILN_TESTS_SUPPORT_MACHINES_H_

#include <ostream>
#include <string>
#include <vector>

#include "bench/reference/operands.h"
#include "bench/reference/operations/data.h"
#include "kernels/cpu/kernel_set.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/cpu/workers.h"

namespace kiln::test {

// Workers that cut every run for this many threads, however few cores there
// are.
internal::Workers& WorkersOf(int threads);

struct Machine {
  // Runs a plan for `target`. Fails the test on an error.
  void Run(const Plan& plan, const reference::Operands& operands,
           int threads = 2) const;
  void Run(const reference::OperationData& data, int threads = 2) const;

  friend std::ostream& operator<<(std::ostream& out, const Machine& machine) {
    return out << machine.name;
  }

  std::string name;
  Target target;
  const cpu::KernelSet* kernels;
};

// A target for every instruction set, whether or not it can run here.
std::vector<Target> CpuTargets();

// Each that this processor has, and then the emulated ones.
const std::vector<Machine>& Machines();

// That of Target::Cpu().
const Machine& NativeMachine();

// Every format and AVX-512's tiles, on emulated vectors, which every processor
// can run.
const Machine& EmulatedMachine();

// This processor if it runs the target, and otherwise an emulation.
const Machine& MachineFor(const Target& target);

// The output's bytes, gaps included.
std::string OutputBytes(const reference::Operands& operands);

}  // namespace kiln::test

#endif  // KILN_TESTS_SUPPORT_MACHINES_H_

#include "tests/support/machines.h"

#include <algorithm>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "bench/reference/operands.h"
#include "gtest/gtest.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/own_pool.h"
#include "lib/cpu/workers.h"
#include "lib/ops/on_cpu.h"
#include "tests/support/emulated_kernels.h"

namespace kiln::test {

internal::Workers& WorkersOf(int threads) {
  // The pool is lent, since workers with their own give a short run only as
  // many threads as have cores.
  struct Lent {
    explicit Lent(int size) : pool(size) {
      EXPECT_EQ(pool.Start(), absl::OkStatus());
      workers = internal::Workers::Create(size, &pool).value();
    }
    internal::OwnPool pool;
    std::unique_ptr<internal::Workers> workers;
  };
  static std::map<int, Lent> all;
  return *all.try_emplace(threads, threads).first->second.workers;
}

void Machine::Run(const Plan& plan, const reference::Operands& operands,
                  int threads) const {
  internal::Workers& workers = WorkersOf(threads);
  ASSERT_EQ(plan.target(), target);
  if (operands.options().bias_gradient) {
    return internal::RunOnCpu(
        *kernels, operands.BiasGradientAt(operands.addresses()), workers);
  }
  ASSERT_EQ(internal::RunOnCpu(*kernels, plan, operands.buffers(),
                               operands.workspace(), workers),
            absl::OkStatus());
}

void Machine::Run(const reference::OperationData& data, int threads) const {
  internal::RunOnCpu(*kernels, data.operation(), WorkersOf(threads));
}

std::vector<Target> CpuTargets() {
  std::vector<Target> targets;
  for (const cpu::InstructionSet& set : cpu::kInstructionSets) {
    targets.push_back(Target::Parse(set.name).value());
  }
  return targets;
}

const std::vector<Machine>& Machines() {
  static const std::vector<Machine> kMachines = [] {
    std::vector<Machine> machines;
    for (const Target& target : CpuTargets()) {
      if (!internal::CheckCpuRuns(target).ok()) continue;
      machines.push_back({std::string(target.architecture()), target,
                          &internal::KernelsFor(target)});
    }
    for (const cpu::KernelSet* emulated :
         {&Emulated8LaneKernels(), &Emulated16LaneKernels()}) {
      machines.push_back(
          {absl::StrCat("emulated", emulated->lanes),
           Target::Parse(emulated->instruction_set->name).value(), emulated});
    }
    return machines;
  }();
  return kMachines;
}

const Machine& NativeMachine() {
  return *std::ranges::find(Machines(), Target::Cpu(), &Machine::target);
}

const Machine& EmulatedMachine() { return Machines().back(); }

const Machine& MachineFor(const Target& target) {
  const auto found = std::ranges::find(Machines(), target, &Machine::target);
  if (found != Machines().end()) return *found;
  // The emulation of the same width has all the formats that this one needs.
  static std::map<const cpu::InstructionSet*,
                  std::pair<cpu::KernelSet, Machine>>
      others;
  const cpu::InstructionSet& set = internal::Access::InstructionSetOf(target);
  auto& [kernels, machine] =
      others
          .try_emplace(
              &set,
              set.lanes == 8 ? Emulated8LaneKernels() : Emulated16LaneKernels(),
              Machine{"emulated", target, nullptr})
          .first->second;
  kernels.instruction_set = &set;
  machine.kernels = &kernels;
  return machine;
}

std::string OutputBytes(const reference::Operands& operands) {
  const auto bytes = operands.bytes(operands.output());
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace kiln::test

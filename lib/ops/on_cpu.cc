// Shares an operation among threads.

#include "lib/ops/on_cpu.h"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/op_kernels.h"
#include "kernels/cpu/ops/stencil.h"
#include "kernels/cpu/ops/sweep.h"
#include "kernels/cpu/scratch.h"
#include "kiln/internal/traversal.h"
#include "kiln/operation.h"
#include "lib/core/access.h"
#include "lib/cpu/workers.h"

namespace kiln::internal {
namespace {

using kernels::DivideRoundingUp;
using kernels::Volume;

// One turn of the workers, for work on this many elements.
class Work {
 public:
  // An element takes about an eighth of a nanosecond.
  Work(Workers& workers, int64_t elements)
      : turn_(workers, elements / 8),
        tasks_(
            turn_.threads() == 1
                ? 1
                : std::clamp<int64_t>(elements / kTaskElements, 1,
                                      kTasksForEachThread * turn_.threads())) {}

  const Workers::Turn& turn() const { return turn_; }
  // How many it is worth cutting the work into.
  int64_t tasks() const { return tasks_; }

  // As Turn::ForEach, but a task may take several parts.
  void ForEach(int64_t parts, Workers::Turn::Task run) const {
    const int64_t each = DivideRoundingUp(parts, tasks_);
    turn_.ForEach(DivideRoundingUp(parts, each),
                  [&](int64_t task, cpu::Scratch& scratch) {
                    const int64_t end = std::min((task + 1) * each, parts);
                    for (int64_t i = task * each; i < end; ++i) run(i, scratch);
                  });
  }

 private:
  // A smaller task would cost more to hand out than to do.
  static constexpr int64_t kTaskElements = 16384;
  // With several each, the threads end together even if one starts late.
  static constexpr int64_t kTasksForEachThread = 8;

  const Workers::Turn turn_;
  const int64_t tasks_;
};

void RunSweep(const cpu::KernelSet& kernels, const Sweep& sweep,
              Workers& workers) {
  // The slices' tables are in the part of a scratch that the loops leave alone.
  constexpr int64_t kMaxTables =
      (cpu::Scratch::kWords - cpu::SweepLoops::kScratchWords) /
      cpu::kTableWords;
  const cpu::SweepLoops loops(kernels, sweep);
  const Work work(workers, Volume(sweep.set_lengths) * Volume(sweep.lengths));
  const int64_t groups = loops.groups();
  // Whole groups are best, since the second pass then finds them in the cache.
  // Only if they give under half the tasks that are wanted are they cut into
  // slices. Each has a power of two of the blocks, and so is a whole branch of
  // the tree. For one group of 196 blocks and 32 tasks, 196 / 32 rounds up
  // to 8. That gives 25 slices, the last of 4 blocks.
  const int64_t wanted = std::min(work.tasks(), kMaxTables);
  const int64_t most_slices =
      2 * groups >= wanted || loops.is_in_halves() ? 1 : wanted / groups;
  const auto each = static_cast<int64_t>(
      std::bit_ceil<uint64_t>(DivideRoundingUp(loops.blocks(), most_slices)));
  const int64_t slices = DivideRoundingUp(loops.blocks(), each);
  const auto blocks = [&](int64_t part) -> cpu::Range {
    const int64_t first = part % slices * each;
    return {first, std::min(first + each, loops.blocks())};
  };
  if (slices == 1 || !Reduces(sweep.formula)) {
    return work.ForEach(groups * slices, [&](int64_t i, cpu::Scratch& scratch) {
      loops.Run(i / slices, blocks(i), scratch);
    });
  }

  const auto table = [&](int64_t part) {
    return &work.turn().first_scratch().words[cpu::SweepLoops::kScratchWords +
                                              part * cpu::kTableWords];
  };
  work.ForEach(groups * slices, [&](int64_t i, cpu::Scratch& scratch) {
    loops.ReduceSlice(i / slices, blocks(i), table(i), scratch);
  });
  work.ForEach(groups, [&](int64_t i, cpu::Scratch& scratch) {
    loops.MergeSlices(i, slices, table(i * slices), scratch);
  });
  if (!sweep.output.exists()) return;
  work.ForEach(groups * slices, [&](int64_t i, cpu::Scratch& scratch) {
    loops.Map(i / slices, blocks(i), table(i - i % slices), scratch);
  });
}

void RunStencil(const cpu::KernelSet& kernels, const Stencil& stencil,
                Workers& workers) {
  const cpu::StencilLoops loops(kernels, stencil);
  int64_t elements = stencil.outer * stencil.lanes;
  for (const WindowAxis& axis : stencil.windows.axes) elements *= axis.x_length;
  Work(workers, elements)
      .ForEach(loops.tiles(), [&](int64_t tile, cpu::Scratch& scratch) {
        loops.Run(tile, scratch);
      });
}

}  // namespace

void RunOnCpu(const cpu::KernelSet& kernels, const Operation& operation,
              Workers& workers) {
  if (const Sweep* sweep = Access::SweepOf(operation)) {
    RunSweep(kernels, *sweep, workers);
  } else if (const Stencil* stencil = Access::StencilOf(operation)) {
    RunStencil(kernels, *stencil, workers);
  }
}

}  // namespace kiln::internal

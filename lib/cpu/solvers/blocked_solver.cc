#include "lib/cpu/solvers/blocked_solver.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/split_k.h"
#include "kernels/cpu/task.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "lib/core/arguments.h"
#include "lib/core/lowering.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/model/fitted_costs.h"
#include "lib/cpu/model/task_shape.h"
#include "lib/cpu/workers.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal {
namespace {

using cpu::Cycles;
using kernels::DivideRoundingUp;

// The workspace may have any alignment; the slices start at a cache line.
constexpr int64_t kWorkspaceAlignment = 64;

int64_t Saturate(Cycles value) {
  return static_cast<int64_t>(
      std::min<Cycles>(value, std::numeric_limits<int64_t>::max() / 2));
}

// Takes the fastest index, which has `count` values, off a task's number.
int64_t TakeIndex(int64_t& number, int64_t count) {
  const int64_t index = number % count;
  number /= count;
  return index;
}

const std::byte* Advanced(const void* data, DataType type, int64_t count) {
  return static_cast<const std::byte*>(data) + count * SizeOf(type);
}

}  // namespace

bool HasTile(const CpuSolver::Setting& setting) {
  const cpu::Blocking blocking = BlockingOf(setting);
  return std::ranges::count(setting.set.tiles_for(blocking.format),
                            blocking.tile) > 0;
}

bool CheckSplit(const Request& request, const Config& config,
                Verdict& verdict) {
  const int32_t split = config[kSplit];
  return verdict.Within(kSplitLimit, split, 1, 64) &&
         verdict.Holds(kSplitPhases, split == 1 || request.phases == 1) &&
         verdict.Holds(kBatchInvariantSplit,
                       split == 1 || !request.batch_invariant);
}

Verdict Accept(const Request& request, const Config& config, Cycles serial,
               int64_t efficient_tasks) {
  Verdict verdict;
  Cycles slice_words = 0;
  if (config[kSplit] > 1) {
    // Each slice holds all of C, whatever is in the lanes.
    slice_words = Cycles{cpu::SplitK::WordsOfSlice(request.largest)} *
                  request.shape.groups * config[kSplit];
    verdict.workspace =
        Saturate(slice_words * sizeof(cpu::Word) + kWorkspaceAlignment - 1);
  }
  constexpr int64_t kCyclesPerNanosecond = 3;
  const int64_t cycles = Saturate(serial);
  const int64_t busy_cores = std::min(
      std::min(efficient_tasks, kManyCores) * config[kSplit], kManyCores);
  verdict.cost =
      Saturate(Cycles{cycles} - cycles / kManyCores + cycles / busy_cores +
               (slice_words * cpu::costs::kSliceWord >> 4)) /
      kCyclesPerNanosecond;
  return verdict;
}

void ForEachSplit(Config config, int64_t k, int64_t efficient_tasks,
                  ConfigVisitor visit) {
  const int64_t most = std::min(k / (int64_t{2} * config[kBlockK]),
                                kManyCores / efficient_tasks);
  for (const int32_t split : {1, 2, 8, 32}) {
    config[kSplit] = split;
    if (split == 1 || split <= most) visit(config);
  }
}

void ForEachBlocking(Config config, const Ladder& rows, const Ladder& columns,
                     const Ladder& k, ConfigVisitor visit) {
  const auto climb = [&](BlockedField field, const Ladder& ladder, auto then) {
    for (const int32_t size : ladder.sizes) {
      config[field] = size;
      then();
      if (size >= ladder.whole) break;
    }
  };
  climb(kBlockRows, rows, [&] {
    climb(kBlockColumns, columns,
          [&] { climb(kBlockK, k, [&] { visit(config); }); });
  });
}

// One run of a plan.
class BlockedSolver::Execution {
 public:
  Execution(const BlockedSolver& solver, const RunSetting& setting,
            const Arguments& arguments, int threads)
      : solver_(solver),
        setting_(setting),
        lowering_(setting.shape, solver.IsAcrossGroups(setting.config)),
        arguments_(arguments),
        phases_(PhaseCount(setting.shape)),
        split_(setting.config[kSplit]),
        largest_(lowering_.LargestSubProblem()),
        cut_(solver.CutIntoTasks(setting, largest_, lowering_.parts() * phases_,
                                 threads)),
        row_parts_({.size = cut_.rows}, cut_.task.rows),
        column_parts_(DivideRoundingUp(largest_.columns, cut_.task.columns)),
        sub_problem_words_(
            arguments.b_is_prepared
                ? static_cast<int64_t>(solver.RoomOfASubProblem(setting).words)
                : 0) {}

  void Run(Workers& workers) const {
    workers.ForEach(
        lowering_.parts() * split_ * column_parts_ * row_parts_.count() *
            phases_,
        [this](int64_t number, auto& scratch) { Multiply(number, scratch); });
    if (split_ == 1) return;
    const int64_t per_part = SplitKOf(0).reduction_tasks();
    workers.ForEach(
        lowering_.parts() * per_part, [&](int64_t number, auto& scratch) {
          const int64_t part = number / per_part;
          SplitKOf(part).Reduce(setting_.kernels, number % per_part,
                                OutputOf(part, lowering_.Lower(part, 0)),
                                scratch.igemm);
        });
  }

 private:
  // Phases count fastest: they write the same cache lines, and differ in work.
  // Then come the tasks that share a row of a channels-last tensor.
  void Multiply(int64_t number, cpu::Scratch& scratch) const {
    const int64_t phase = TakeIndex(number, phases_);
    const int64_t column = TakeIndex(number, column_parts_) * cut_.task.columns;
    const cpu::Box rows = row_parts_[TakeIndex(number, row_parts_.count())];
    const int64_t slice = TakeIndex(number, split_);
    const int64_t part = number;

    SubProblem sub = lowering_.Lower(part, phase);
    const DataType input = setting_.shape.type;
    cpu::Operands operands = {input,
                              Advanced(arguments_.a, input, sub.a_offset),
                              nullptr, OutputOf(part, sub)};
    if (arguments_.b_is_prepared) {
      operands.prepared =
          static_cast<cpu::Word*>(const_cast<void*>(arguments_.b)) +
          (part * phases_ + phase) * sub_problem_words_;
    } else {
      operands.b = Advanced(arguments_.b, input, sub.b_offset);
    }
    if (split_ > 1) SplitKOf(part).Redirect(slice, sub.correlation, operands);
    solver_.RunTask(
        setting_, sub.correlation, operands, cut_.rows,
        {rows, column, std::min(cut_.task.columns, largest_.columns - column),
         slice, split_},
        scratch);
  }

  cpu::Output OutputOf(int64_t part, const SubProblem& sub) const {
    // Across groups, a part is one column of each group.
    const bool across = largest_.columns_are_groups();
    const cpu::Output whole = {
        setting_.shape.output_type, static_cast<std::byte*>(arguments_.c),
        arguments_.epilogue, across ? lowering_.parts() : 1};
    return whole.Advanced(sub.c_offset,
                          across ? part : part * largest_.columns);
  }

  cpu::SplitK SplitKOf(int64_t part) const {
    const uintptr_t to_boundary =
        -reinterpret_cast<uintptr_t>(arguments_.workspace) %
        kWorkspaceAlignment;
    auto* words =
        reinterpret_cast<cpu::Word*>(arguments_.workspace + to_boundary);
    return {largest_, split_,
            words + part * split_ * cpu::SplitK::WordsOfSlice(largest_)};
  }

  const BlockedSolver& solver_;
  const RunSetting& setting_;
  const Lowering lowering_;
  const Arguments& arguments_;
  const int64_t phases_;
  const int64_t split_;
  const kernels::Correlation largest_;
  const Cut cut_;
  const cpu::Tiling row_parts_;
  const int64_t column_parts_;
  const int64_t sub_problem_words_;
};

void BlockedSolver::Run(const RunSetting& setting, const Arguments& arguments,
                        Workers& workers) const {
  Execution(*this, setting, arguments, workers.count()).Run(workers);
}

BlockedSolver::Room BlockedSolver::RoomOfASubProblem(
    const Setting& setting) const {
  const Lowering lowering(setting.shape, IsAcrossGroups(setting.config));
  Room most;
  for (int64_t phase = 0; phase < PhaseCount(setting.shape); ++phase) {
    const PreparedBlocks blocks =
        PreparedBlocksOf(setting, lowering.Lower(0, phase).correlation);
    most = {std::max(most.blocks, blocks.count),
            std::max(most.words, blocks.words())};
  }
  return most;
}

Cycles BlockedSolver::PreparedWords(const Setting& setting) const {
  return Cycles{Saturate(RoomOfASubProblem(setting).words)} *
         Saturate(Cycles{Lowering(setting.shape, IsAcrossGroups(setting.config))
                             .parts()} *
                  PhaseCount(setting.shape));
}

void BlockedSolver::Prepare(const RunSetting& setting, const void* b,
                            cpu::Word* prepared, Workers& workers) const {
  const Lowering lowering(setting.shape, IsAcrossGroups(setting.config));
  const int64_t phases = PhaseCount(setting.shape);
  const Room most = RoomOfASubProblem(setting);
  const DataType input = setting.shape.type;
  workers.ForEach(lowering.parts() * phases * most.blocks, [&](int64_t number,
                                                               auto& scratch) {
    const int64_t block = TakeIndex(number, most.blocks);
    const SubProblem sub = lowering.Lower(number / phases, number % phases);
    if (block >= PreparedBlocksOf(setting, sub.correlation).count) return;
    PrepareBlock(setting, sub.correlation,
                 {input,
                  nullptr,
                  Advanced(b, input, sub.b_offset),
                  {},
                  prepared + number * static_cast<int64_t>(most.words)},
                 block, scratch);
  });
}

}  // namespace kiln::internal

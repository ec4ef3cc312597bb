#include "lib/cpu/solvers/blocked_solver.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/split_k.h"
#include "kernels/cpu/task.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/core/lowering.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/fingerprint.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/workers.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal {
namespace {

using cpu::Count;

// The workspace may have any alignment; the slices start at a cache line.
constexpr int64_t kWorkspaceAlignment = 64;

int64_t Saturate(Count value) {
  return static_cast<int64_t>(
      std::min<Count>(value, std::numeric_limits<int64_t>::max() / 2));
}

// Takes the fastest index, which has `count` values, off a task's number.
int64_t TakeIndex(int64_t& number, int64_t count) {
  const int64_t index = number % count;
  number /= count;
  return index;
}

cpu::Word* AlignedWords(std::byte* workspace) {
  return reinterpret_cast<cpu::Word*>(workspace +
                                      -reinterpret_cast<uintptr_t>(workspace) %
                                          kWorkspaceAlignment);
}

}  // namespace

bool HasTile(const cpu::InstructionSet& set, const Config& config) {
  return std::ranges::count(set.tiles, BlockingOf(config).tile) > 0;
}

bool CheckSplit(const Request& request, const Config& config,
                Verdict& verdict) {
  const int32_t split = config[kSplit];
  return verdict.Within(kSplitLimit, split, 1, 64) &&
         verdict.Holds(kSplitPhases, split == 1 || request.phases == 1) &&
         verdict.Holds(kBatchInvariantSplit,
                       split == 1 || !request.batch_invariant);
}

Verdict Accept(const Request& request, const Config& config,
               cpu::Picoseconds serial, int64_t efficient_tasks) {
  Verdict verdict;
  const int64_t tasks = std::min(efficient_tasks, kManyCores) * config[kSplit];
  int64_t nanoseconds = Saturate(serial) / 1000;
  if (config[kSplit] > 1) {
    // Each slice holds all of C. Its vectors are completed, stored, and then
    // read by another core and added. The fit has no splits, so this is by
    // hand.
    constexpr int64_t kSliceVectorNanoseconds = 6;
    const kernels::Correlation& c = request.largest;
    const Count words = Count{kernels::Volume(c.rows)} * c.columns *
                        request.shape.groups * config[kSplit];
    verdict.workspace =
        Saturate(words * sizeof(cpu::Word) + kWorkspaceAlignment - 1);
    const cpu::InstructionSet& set = Access::InstructionSetOf(request.target);
    nanoseconds +=
        Saturate(words * kSliceVectorNanoseconds) / set.lanes +
        int64_t{config[kSplit]} * cpu::CostsOf(set)[cpu::kTask] / 1000;
  }
  // What two cores would take, doubled, and a little for what many would.
  const Count cost = Count{nanoseconds} * (tasks == 1 ? 2 : 1) +
                     nanoseconds / (2 * std::min(tasks, kManyCores));
  verdict.cost = Saturate(cost);
  return verdict;
}

void ForEachSplit(const Request& request, Config config, int64_t k_blocks,
                  int64_t efficient_tasks, ConfigVisitor visit) {
  const int64_t most =
      MaySplit(request) ? std::min(k_blocks / 2, kManyCores / efficient_tasks)
                        : 1;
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

void BlockedSolver::Run(const RunSetting& setting, const Arguments& arguments,
                        const Workers::Turn& turn) const {
  const Shape& shape = setting.shape;
  const int64_t phases = SeparatePhases(setting);
  const int64_t slices = setting.config[kSplit];
  const Cut cut = CutIntoTasks(setting, turn.threads());
  const cpu::Tiling row_parts({.size = cut.whole.rows}, cut.task.rows);
  const cpu::Tiling column_parts({.size = cut.whole.columns}, cut.task.columns);
  const cpu::Operands operands = {
      {shape.a_type(), static_cast<const std::byte*>(arguments.a)},
      {shape.type, static_cast<const std::byte*>(arguments.b)},
      {shape.output_type, static_cast<std::byte*>(arguments.c),
       arguments.epilogue, arguments.rescaling},
      arguments.b_is_prepared
          ? static_cast<cpu::Word*>(const_cast<void*>(arguments.b))
          : nullptr};
  const auto phase_words = static_cast<int64_t>(
      arguments.b_is_prepared && phases > 1 ? RoomOfAPhase(setting).words : 0);
  std::optional<cpu::SplitK> split;
  if (slices > 1) {
    split.emplace(Lowering(shape, false).Lower(0, 0).correlation, shape.groups,
                  slices, AlignedWords(arguments.workspace));
  }

  // Phases count fastest: they write the same cache lines, and differ in work.
  // Then come the tasks that share a row of a channels-last tensor.
  turn.ForEach(slices * row_parts.count() * column_parts.count() * phases,
               [&](int64_t number, cpu::Scratch& scratch) {
                 const int64_t phase = TakeIndex(number, phases);
                 const cpu::Box columns =
                     column_parts[TakeIndex(number, column_parts.count())];
                 const cpu::Box rows =
                     row_parts[TakeIndex(number, row_parts.count())];
                 Job job = {phase,
                            operands,
                            {rows, columns, number, slices},
                            cut,
                            split.has_value() ? &*split : nullptr};
                 if (arguments.b_is_prepared) {
                   job.operands.prepared += phase * phase_words;
                 }
                 RunTask(setting, job, scratch);
               });
  if (!split.has_value()) return;
  turn.ForEach(
      split->reduction_tasks(), [&](int64_t number, cpu::Scratch& scratch) {
        split->Reduce(setting.kernels, number, operands.output, scratch);
      });
}

BlockedSolver::Room BlockedSolver::RoomOfAPhase(const Setting& setting) const {
  Room most;
  for (int64_t phase = 0; phase < SeparatePhases(setting); ++phase) {
    const PreparedParts parts = PreparedPartsOf(setting, phase);
    most = {std::max(most.parts, parts.count),
            std::max(most.words, parts.words())};
  }
  return most;
}

Count BlockedSolver::PreparedWords(const Setting& setting) const {
  return Count{Saturate(RoomOfAPhase(setting).words)} * SeparatePhases(setting);
}

void BlockedSolver::Prepare(const RunSetting& setting, const void* b,
                            cpu::Word* prepared,
                            const Workers::Turn& turn) const {
  const Room most = RoomOfAPhase(setting);
  turn.ForEach(
      SeparatePhases(setting) * most.parts,
      [&](int64_t phase, cpu::Scratch& scratch) {
        const int64_t part = TakeIndex(phase, most.parts);
        if (part >= PreparedPartsOf(setting, phase).count) return;
        PreparePart(
            setting, phase,
            {.a = {},
             .b = {setting.shape.type, static_cast<const std::byte*>(b)},
             .output = {},
             .prepared = prepared + phase * static_cast<int64_t>(most.words)},
            part, scratch);
      });
}

void BlockedSolver::AddPacking(const Setting& setting,
                               Fingerprint& fingerprint) const {
  fingerprint.Add(setting.config[kTileColumns]);
  const int64_t phases = SeparatePhases(setting);
  for (int64_t phase = 0; phase < phases; ++phase) {
    AddPackingOfPhase(setting, phase, fingerprint);
  }
}

}  // namespace kiln::internal

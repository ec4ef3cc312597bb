// What the CPU's solvers share: cutting a run into tasks, splitting its sums,
// and preparing its weights.

#ifndef KILN_LIB_CPU_SOLVERS_BLOCKED_SOLVER_H_
#define KILN_LIB_CPU_SOLVERS_BLOCKED_SOLVER_H_

#include <cstdint>
#include <initializer_list>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/task.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "lib/core/arguments.h"
#include "lib/core/lowering.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/model/task_shape.h"
#include "lib/cpu/workers.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal {

// The fields that each of their configurations starts with.
enum BlockedField : uint8_t {
  kTileRows,
  kTileColumns,
  kBlockRows,
  kBlockColumns,
  kBlockK,
  kSplit,  // Slices of K, which go through the workspace if more than 1.
  kFirstOwnField,
};

#define KILN_BLOCKED_FIELDS                                                  \
  "tile_rows", "tile_columns", "block_rows", "block_columns", "block_depth", \
      "split"

inline cpu::Blocking BlockingOf(const CpuSolver::Setting& setting) {
  const Config& config = setting.config;
  return {.format = cpu::FormatFor(setting.shape.type),
          .tile = {config[kTileRows], config[kTileColumns]},
          .rows = config[kBlockRows],
          .k = config[kBlockK]};
}

// Whether the instruction set has the configuration's tile, for this type.
bool HasTile(const CpuSolver::Setting& setting);

inline constexpr Limit kCompiledTile = {
    "compiled_tiles", "tile_rows x tile_columns is not a tile of the target"};
inline constexpr Limit kBlockColumnsLimit = {
    "block_columns", "the panels must hold a tile and fit the scratch"};
inline constexpr Limit kSplitLimit = {
    "split", "more slices than this only add to the final sum's work"};
inline constexpr Limit kSplitPhases = {
    "split_phases",
    "strided backward data cannot be split, since the workspace has room for "
    "the slices of one phase"};
inline constexpr Limit kBatchInvariantSplit = {
    "batch_invariant_split",
    "a batch-invariant plan cannot be split, since the workspace would grow "
    "with the batch"};

// Checks the last three.
bool CheckSplit(const Request& request, const Config& config, Verdict& verdict);

// The verdict on a configuration that passes the limits. `serial` is all that
// one core would take, and `efficient_tasks` is how many tasks that can be cut
// into before packing dominates them.
Verdict Accept(const Request& request, const Config& config, cpu::Cycles serial,
               int64_t efficient_tasks);

inline void SetBlocks(const cpu::BlockSizes& sizes, Config& config) {
  config[kBlockRows] = sizes.rows;
  config[kBlockColumns] = sizes.columns;
  config[kBlockK] = sizes.k;
}

// Visits `config` with each split that leaves a slice two blocks of K, and
// no more tasks than many cores need.
void ForEachSplit(Config config, int64_t k, int64_t efficient_tasks,
                  ConfigVisitor visit);

// The sizes that the tuner tries for a field, in ascending order, and the whole
// that they cut.
struct Ladder {
  std::initializer_list<int32_t> sizes;
  int64_t whole;
};

// Varies the blocks of `config`. A ladder ends at the first size that holds its
// whole.
void ForEachBlocking(Config config, const Ladder& rows, const Ladder& columns,
                     const Ladder& k, ConfigVisitor visit);

// A plan cannot know its thread count, so it is costed for a mix of machines:
// one core, and for one part in kManyCores, that many.
inline constexpr int64_t kManyCores = 64;

class BlockedSolver : public CpuSolver {
 public:
  void Run(const RunSetting& setting, const Arguments& arguments,
           Workers& workers) const final;
  cpu::Cycles PreparedWords(const Setting& setting) const final;
  void Prepare(const RunSetting& setting, const void* b, cpu::Word* prepared,
               Workers& workers) const final;

 protected:
  using CpuSolver::CpuSolver;
  ~BlockedSolver() = default;

  // The rows, as the kernel counts them, and the shape of a task.
  struct Cut {
    kernels::PerAxis rows;
    cpu::TaskShape task;
  };

  // The blocks of K of one sub-problem's prepared weights.
  struct PreparedBlocks {
    cpu::Cycles words() const { return count * words_each; }

    int64_t count;
    cpu::Cycles words_each;
  };

 private:
  class Execution;

  virtual bool IsAcrossGroups(const Config& /*config*/) const { return false; }

  // `threads` will share `copies` sub-problems, none larger than `largest`.
  virtual Cut CutIntoTasks(const Setting& setting,
                           const kernels::Correlation& largest, int64_t copies,
                           int threads) const = 0;

  // The rows of `task` are among `cut_rows`, which are the largest
  // sub-problem's.
  virtual void RunTask(const RunSetting& setting,
                       const kernels::Correlation& correlation,
                       const cpu::Operands& operands,
                       const kernels::PerAxis& cut_rows, cpu::Task task,
                       cpu::Scratch& scratch) const = 0;

  virtual PreparedBlocks PreparedBlocksOf(
      const Setting& setting,
      const kernels::Correlation& correlation) const = 0;
  virtual void PrepareBlock(const RunSetting& setting,
                            const kernels::Correlation& correlation,
                            const cpu::Operands& operands, int64_t block,
                            cpu::Scratch& scratch) const = 0;

  // Among the prepared weights, every sub-problem gets as much room as the one
  // that needs the most.
  struct Room {
    int64_t blocks = 0;
    cpu::Cycles words = 0;
  };
  Room RoomOfASubProblem(const Setting& setting) const;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_SOLVERS_BLOCKED_SOLVER_H_

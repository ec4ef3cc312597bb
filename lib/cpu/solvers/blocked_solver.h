// What the CPU's solvers share: cutting a run into tasks, splitting its sums,
// and preparing its weights.

#ifndef KILN_LIB_CPU_SOLVERS_BLOCKED_SOLVER_H_
#define KILN_LIB_CPU_SOLVERS_BLOCKED_SOLVER_H_

#include <cstdint>
#include <initializer_list>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/split_k.h"
#include "kernels/cpu/task.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "lib/core/arguments.h"
#include "lib/core/lowering.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/fingerprint.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/model/task_model.h"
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

inline cpu::Blocking BlockingOf(const Config& config) {
  return {{config[kTileRows], config[kTileColumns]},
          config[kBlockRows],
          config[kBlockColumns],
          config[kBlockK]};
}

inline void SetBlocking(const cpu::Blocking& blocking, Config& config) {
  config[kTileRows] = blocking.tile.rows;
  config[kTileColumns] = blocking.tile.columns;
  config[kBlockRows] = static_cast<int32_t>(blocking.rows);
  config[kBlockColumns] = static_cast<int32_t>(blocking.columns);
  config[kBlockK] = static_cast<int32_t>(blocking.k);
}

bool HasTile(const cpu::InstructionSet& set, const Config& config);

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

inline bool MaySplit(const Request& request) {
  return request.phases == 1 && !request.batch_invariant;
}

// Checks kSplitLimit, kSplitPhases and kBatchInvariantSplit.
bool CheckSplit(const Request& request, const Config& config, Verdict& verdict);

// The verdict on a configuration that passes the limits. `serial` is all that
// one core would take, and `efficient_tasks` is how many tasks that can be cut
// into before packing dominates them.
Verdict Accept(const Request& request, const Config& config,
               cpu::Picoseconds serial, int64_t efficient_tasks);

// Visits `config` unsplit, and with a few splits that leave a slice two blocks
// of K and make no more tasks than many cores need.
void ForEachSplit(const Request& request, Config config, int64_t k_blocks,
                  int64_t efficient_tasks, ConfigVisitor visit);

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
// two cores, and with less weight, this many.
inline constexpr int64_t kManyCores = 64;

class BlockedSolver : public CpuSolver {
 public:
  void Run(const RunSetting& setting, const Arguments& arguments,
           const Workers::Turn& turn) const final;
  cpu::Count PreparedWords(const Setting& setting) const final;
  void Prepare(const RunSetting& setting, const void* b, cpu::Word* prepared,
               const Workers::Turn& turn) const final;
  void AddPacking(const Setting& setting, Fingerprint& fingerprint) const final;

 protected:
  using CpuSolver::CpuSolver;
  ~BlockedSolver() = default;

  // The rows and columns, as the kernel counts them, and those of a task.
  struct Cut {
    cpu::TaskShape whole;
    cpu::TaskShape task;
  };

  // What one call of RunTask does.
  struct Job {
    int64_t phase;
    // The tensors from their first elements, and the phase's prepared weights.
    cpu::Operands operands;
    cpu::Task task;
    const Cut& cut;            // Its whole is that of the largest phase.
    const cpu::SplitK* split;  // If not null, the sums go there.
  };

  // The parts of one phase's prepared weights, which are prepared separately.
  struct PreparedParts {
    cpu::Count words() const { return count * words_each; }

    int64_t count;
    cpu::Count words_each;
  };

 private:
  // The phases that are sub-problems of their own.
  virtual int64_t SeparatePhases(const Setting& setting) const {
    return PhaseCount(setting.shape);
  }

  virtual Cut CutIntoTasks(const Setting& setting, int threads) const = 0;
  virtual void RunTask(const RunSetting& setting, Job job,
                       cpu::Scratch& scratch) const = 0;

  virtual PreparedParts PreparedPartsOf(const Setting& setting,
                                        int64_t phase) const = 0;
  virtual void PreparePart(const RunSetting& setting, int64_t phase,
                           const cpu::Operands& operands, int64_t part,
                           cpu::Scratch& scratch) const = 0;
  // Must add all that PreparePart's result depends on.
  virtual void AddPackingOfPhase(const Setting& setting, int64_t phase,
                                 Fingerprint& fingerprint) const = 0;

  // Among the prepared weights, every phase gets as much room as the one that
  // needs the most.
  struct Room {
    int64_t parts = 0;
    cpu::Count words = 0;
  };
  Room RoomOfAPhase(const Setting& setting) const;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_CPU_SOLVERS_BLOCKED_SOLVER_H_

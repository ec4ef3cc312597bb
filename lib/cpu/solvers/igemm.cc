// The implicit GEMM on the CPU, which serves every valid problem.
//
// All of its offsets are 64-bit, so its limits come from its scratch alone. Of
// its fields, only block_depth, split and across_groups affect the order of a
// sum.

#include "kernels/cpu/igemm/igemm.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/pack.h"
#include "kernels/cpu/igemm/row_lanes.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/task.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/plan.h"
#include "lib/core/access.h"
#include "lib/core/lowering.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/model/fitted_costs.h"
#include "lib/cpu/model/igemm_model.h"
#include "lib/cpu/solvers/blocked_solver.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal {
namespace {

using kernels::Correlation;
using kernels::DivideRoundingUp;
using kernels::Volume;

// 1 puts a group in each lane, as depthwise layers need.
constexpr size_t kAcrossGroups = kFirstOwnField;
// 1 puts a row in each lane, as few columns need.
constexpr size_t kAcrossRows = kFirstOwnField + 1;
constexpr std::string_view kFields[] = {KILN_BLOCKED_FIELDS, "across_groups",
                                        "across_rows"};

Lowering LoweringOf(const Shape& shape, const Config& config) {
  return {shape, config[kAcrossGroups] == 1};
}

cpu::Blocking IgemmBlockingOf(const CpuSolver::Setting& setting) {
  cpu::Blocking blocking = BlockingOf(setting);
  blocking.across_rows = setting.config[kAcrossRows] == 1;
  return blocking;
}

// Whether the kernel gets its correlation through JoinAxesIntoW. With several
// phases it does not, since they would not all join the same axes.
bool JoinsAxes(const Shape& shape, const Config& config) {
  return config[kAcrossRows] == 1 && PhaseCount(shape) == 1;
}

// As the kernel takes it.
Correlation LargestSubProblem(const Shape& shape, const Config& config) {
  const Lowering lowering = LoweringOf(shape, config);
  return JoinsAxes(shape, config)
             ? cpu::JoinAxesIntoW(lowering.Lower(0, 0).correlation)
             : lowering.LargestSubProblem();
}

cpu::IgemmModel ModelOf(const CpuSolver::Setting& setting,
                        const Correlation& c) {
  return {setting.set, c, IgemmBlockingOf(setting),
          setting.config[kBlockColumns]};
}

constexpr Limit kBlockRowsLimit = {
    "block_rows", "a patch and its offsets must fit the scratch"};
constexpr Limit kBlockKLimit = {"block_depth",
                                "a patch and the panels must fit the scratch"};
constexpr Limit kAcrossGroupsLimit = {
    "across_groups", "it is 0 or 1, and lanes across groups need two groups"};
constexpr Limit kAcrossRowsLimit = {
    "across_rows",
    "it is 0 or 1, and needs the lanes to itself and sums that are not split"};
constexpr const Limit* kLimits[] = {
    &kCompiledTile,        &kBlockRowsLimit,    &kBlockColumnsLimit,
    &kBlockKLimit,         &kSplitLimit,        &kSplitPhases,
    &kBatchInvariantSplit, &kAcrossGroupsLimit, &kAcrossRowsLimit};

// The tasks that C can be cut into before packing starts to dominate them.
int64_t EfficientTasks(const kernels::Correlation& largest, int64_t copies) {
  constexpr int64_t kRows = 96;
  constexpr int64_t kColumns = 32;
  return copies * DivideRoundingUp(Volume(largest.rows), kRows) *
         DivideRoundingUp(largest.columns, kColumns);
}

// The length of K as the micro-kernels take it. It is more than the true one if
// zeros complete the pairs of some blocks; see PackedK.
double PaddedK(const Correlation& c, const cpu::Blocking& blocking) {
  const cpu::Tiling blocks = cpu::KBlocks(c, blocking.k);
  const cpu::Box first = blocks[0];
  const cpu::Box last = blocks[blocks.count() - 1];
  // Blocks differ on at most one axis, where the last of them is shorter.
  int64_t short_blocks = 0;
  for (size_t axis = 0; axis < kernels::kAxes; ++axis) {
    if (last.size[axis] == first.size[axis]) continue;
    short_blocks =
        blocks.count() / DivideRoundingUp(c.k[axis], first.size[axis]);
  }
  const auto lines = [&](const cpu::Box& block, int64_t count) {
    return static_cast<double>(cpu::PackedK(c, blocking.format, block).lines() *
                               count);
  };
  return (lines(first, blocks.count() - short_blocks) +
          lines(last, short_blocks)) *
         cpu::InfoOf(blocking.format).elements_per_word;
}

// The products that the micro-kernels make for one sub-problem. Tiles shrink at
// the edges of C, so only the index in the lanes is rounded up, and only to a
// whole vector.
//
// With rows in the lanes, a block's last tile may also repeat a few vectors.
// That is not counted, since the blocks depend on the number of threads.
double Multiplies(const CpuSolver::Setting& setting, const Correlation& c) {
  const cpu::Blocking blocking = IgemmBlockingOf(setting);
  const int64_t lanes = setting.set.lanes;
  auto rows = static_cast<double>(Volume(c.rows));
  auto columns = static_cast<double>(c.columns);
  if (blocking.across_rows) {
    rows = static_cast<double>(cpu::SlotCount(c.rows, lanes)) *
           static_cast<double>(lanes);
  } else {
    columns = static_cast<double>(kernels::RoundUp(c.columns, lanes));
  }
  return rows * columns * PaddedK(c, blocking);
}

class IgemmAnalysis final : public Analysis {
 public:
  explicit IgemmAnalysis(const Request& request)
      : request_(request), set_(Access::InstructionSetOf(request.target)) {}

  Verdict Judge(const Config& config) const override {
    Verdict verdict;
    return Check(config, verdict) ? Estimate(config) : verdict;
  }

  void Search(Candidates& candidates) const override {
    ForEachConfig(
        [&](const Config& config) { candidates.Add(config, Judge(config)); });
  }

  void ForEachExtraConfig(ConfigVisitor visit) const override {
    const auto vary = [&](const Config& config,
                          std::initializer_list<int32_t> rows,
                          std::initializer_list<int32_t> columns) {
      const Correlation c = LargestSubProblem(request_.shape, config);
      ForEachBlocking(config, {rows, Volume(c.rows)}, {columns, c.columns},
                      {{64, 144, 384, 768}, Volume(c.k)}, visit);
    };
    ForEachConfig([&](Config config) {
      if (config[kAcrossRows] == 1) {
        return vary(config, {192, 768, 3072}, {128});
      }
      for (const cpu::Tile& tile : tiles()) {
        config[kTileRows] = tile.rows;
        config[kTileColumns] = tile.columns;
        if (config[kAcrossGroups] == 1) {
          vary(config, {96, 384}, {64, 192, 384});
        } else {
          vary(config, {384}, {96, 192, 384});
        }
      }
    });
  }

 private:
  std::span<const cpu::Tile> tiles() const {
    return set_.tiles_for(cpu::FormatFor(request_.shape.type));
  }

  void ForEachConfig(ConfigVisitor visit) const {
    const Shape& shape = request_.shape;
    const auto offer = [&](int32_t across_groups, int32_t across_rows) {
      Config config = {0, 0, 0, 0, 0, 1, across_groups, across_rows};
      const Correlation c = LargestSubProblem(shape, config);
      // W-ranges this short would leave most lanes empty.
      if (across_rows == 1 && c.rows[kernels::kWAxis] <= set_.lanes / 2) return;
      // The direct sum has the least overhead with the widest tile, unless a
      // ragged panel is much of its work.
      const cpu::Tile widest =
          std::ranges::max(tiles(), {}, &cpu::Tile::columns);
      const cpu::Tile tile =
          across_groups == 1 && c.columns >= int64_t{4} * widest.columns
              ? widest
              : cpu::FittingTile(set_, cpu::FormatFor(request_.shape.type),
                                 c.columns);
      config[kTileRows] = tile.rows;
      config[kTileColumns] = tile.columns;
      SetBlocks(
          cpu::ChooseIgemmBlocks(c, shape.type,
                                 shape.direction == Direction::kBackwardWeights,
                                 across_rows == 1),
          config);
      ForEachSplit(config, across_rows == 1 ? 0 : Volume(c.k),
                   EfficientTasks(c, LoweringOf(shape, config).parts()), visit);
    };
    offer(0, 0);
    if (shape.groups > 1 && GroupColumns(shape) < set_.lanes) offer(1, 0);
    offer(0, 1);
  }

  bool Check(const Config& config, Verdict& verdict) const {
    const bool across_rows = config[kAcrossRows] == 1;
    const bool has_free_lanes =
        config[kAcrossGroups] == 0 && config[kSplit] == 1;
    return verdict.Holds(kCompiledTile,
                         HasTile({set_, request_.shape, config})) &&
           verdict.Within(
               kBlockRowsLimit, config[kBlockRows],
               across_rows ? cpu::kLeastLaneRows : 1,
               across_rows ? cpu::kMostLaneRows : cpu::kMaxBlockRows) &&
           verdict.Within(kBlockColumnsLimit, config[kBlockColumns],
                          config[kTileColumns], cpu::kMaxTaskColumns) &&
           verdict.Within(kBlockKLimit, config[kBlockK], 1, cpu::kMaxBlockK) &&
           CheckSplit(request_, config, verdict) &&
           verdict.Within(kAcrossGroupsLimit, config[kAcrossGroups], 0,
                          request_.shape.groups > 1 ? 1 : 0) &&
           verdict.Within(kAcrossRowsLimit, config[kAcrossRows], 0,
                          has_free_lanes ? 1 : 0);
  }

  Verdict Estimate(const Config& config) const {
    const Lowering lowering = LoweringOf(request_.shape, config);
    const Correlation largest = LargestSubProblem(request_.shape, config);
    const int64_t copies = lowering.parts() * request_.phases;
    cpu::Cycles cycles =
        copies *
        ModelOf({set_, request_.shape, config}, largest).SerialCycles();
    // The phases share the taps among them, and most have fewer than the
    // largest.
    const Spatial& filter = request_.shape.filter;
    const cpu::Cycles all_taps =
        cpu::Cycles{request_.phases} * kernels::SpatialVolume(largest.k);
    if (request_.phases > 1) {
      const int64_t sixteenths = static_cast<int64_t>(std::min<cpu::Cycles>(
          cpu::Cycles{16} * filter[0] * filter[1] * filter[2] / all_taps, 16));
      cycles = cycles / (cpu::costs::kPerPhase + 16) *
               (cpu::costs::kPerPhase + sixteenths);
    }
    return Accept(request_, config, cycles, EfficientTasks(largest, copies));
  }

  const Request& request_;
  const cpu::InstructionSet& set_;
};

class CpuIgemm final : public BlockedSolver {
 public:
  constexpr CpuIgemm()
      : BlockedSolver({.name = "cpu_igemm",
                       .id = 1001,
                       .backend = Backend::kCpu,
                       .algorithm = Algorithm::kImplicitGemm,
                       .winograd = Winograd::kNone,
                       .fields = kFields,
                       .limits = kLimits}) {}

  void Analyse(const Request& request, AnalysisUser use) const override {
    use(IgemmAnalysis(request));
  }

  double RoundUpShare(const Request& request,
                      const Config& config) const override {
    const Setting setting = {Access::InstructionSetOf(request.target),
                             request.shape, config};
    return LoweringOf(request.shape, config)
        .RoundUpShare([&](const Correlation& c) {
          return Multiplies(setting, JoinsAxes(request.shape, config)
                                         ? cpu::JoinAxesIntoW(c)
                                         : c);
        });
  }

 private:
  bool IsAcrossGroups(const Config& config) const override {
    return config[kAcrossGroups] == 1;
  }

  Cut CutIntoTasks(const Setting& setting, const Correlation& /*largest*/,
                   int64_t copies, int threads) const override {
    const Correlation largest =
        LargestSubProblem(setting.shape, setting.config);
    return {largest.rows, ModelOf(setting, largest)
                              .Choose(copies, setting.config[kSplit], threads)};
  }

  void RunTask(const RunSetting& setting, const Correlation& sub,
               const cpu::Operands& operands,
               const kernels::PerAxis& /*cut_rows*/, cpu::Task task,
               cpu::Scratch& scratch) const override {
    const Correlation correlation = JoinsAxes(setting.shape, setting.config)
                                        ? cpu::JoinAxesIntoW(sub)
                                        : sub;
    // A later phase may have a row less.
    for (size_t i = 0; i < kernels::kAxes; ++i) {
      int64_t& size = task.rows.size[i];
      size = std::min(size, correlation.rows[i] - task.rows.begin[i]);
      if (size <= 0) return;
    }
    cpu::RunIgemmTask(setting.kernels, correlation, IgemmBlockingOf(setting),
                      operands, task, scratch.igemm);
  }

  PreparedBlocks PreparedBlocksOf(
      const Setting& setting, const Correlation& correlation) const override {
    const cpu::Blocking blocking = BlockingOf(setting);
    return {cpu::KBlocks(correlation, blocking.k).count(),
            cpu::PreparedBlockWords(correlation, blocking)};
  }

  void PrepareBlock(const RunSetting& setting, const Correlation& correlation,
                    const cpu::Operands& operands, int64_t block,
                    cpu::Scratch& scratch) const override {
    cpu::PrepareBlock(setting.kernels, correlation, BlockingOf(setting),
                      operands, block, scratch.igemm);
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): solver_list.cc declares it.
const Solver* CpuIgemmSolver() {
  static constexpr CpuIgemm kSolver;
  return &kSolver;
}

}  // namespace kiln::internal

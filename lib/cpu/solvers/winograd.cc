// Winograd on the CPU, with fp32 transforms of four or six points on the height
// and the width: F(4,3) and F(2,3), and their like for other filters and for
// backward weights. kernels/cpu/winograd/form.h has the rule and an example.
//
// Of its fields, the points, block_depth and split affect the bits.

#include "kernels/cpu/winograd/winograd.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/operand_format.h"
#include "kernels/cpu/scratch.h"
#include "kernels/cpu/task.h"
#include "kernels/cpu/winograd/form.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "kiln/plan.h"
#include "lib/core/access.h"
#include "lib/core/lowering.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/model/task_shape.h"
#include "lib/cpu/model/winograd_model.h"
#include "lib/cpu/solvers/blocked_solver.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal {
namespace {

using cpu::WinogradForm;
using kernels::Correlation;
using kernels::DivideRoundingUp;
using kernels::Volume;

constexpr size_t kPointsH = kFirstOwnField;
constexpr size_t kPointsW = kFirstOwnField + 1;
constexpr std::string_view kFields[] = {KILN_BLOCKED_FIELDS, "points_h",
                                        "points_w"};

WinogradForm FormOf(const Shape& shape, const Config& config,
                    const Correlation& c) {
  return {c,
          {config[kPointsH], config[kPointsW]},
          shape.direction == Direction::kBackwardWeights ? kernels::kRowAxis
                                                         : kernels::kKAxis};
}

cpu::WinogradModel ModelOf(const CpuSolver::Setting& setting,
                           const Correlation& c, const WinogradForm& form) {
  return {setting.set,
          c,
          form,
          setting.shape.type,
          BlockingOf(setting),
          setting.config[kBlockColumns]};
}

int64_t ScratchWords(const CpuSolver::Setting& setting) {
  const Config& config = setting.config;
  return cpu::WinogradWords(int64_t{config[kPointsH]} * config[kPointsW],
                            BlockingOf(setting), config[kBlockColumns]);
}

constexpr Limit kFloatingPoint = {
    "floating_point",
    "it takes only floating-point types, since its transforms are in fp32"};
constexpr Limit kPointsLimit = {"other_points",
                                "points_h and points_w must each be 1, 4 or 6"};
constexpr Limit kBlockRowsLimit = {
    "block_rows", "a block has a granule of channels, and a table of offsets"};
constexpr Limit kBlockKLimit = {"block_depth", kBlockRowsLimit.reason};
constexpr Limit kScratchLimit = {
    "scratch_words", "the three transforms of a block must fit the scratch"};
constexpr const Limit* kLimits[] = {
    &kFloatingPoint,     &kCompiledTile,       &kPointsLimit,  &kBlockRowsLimit,
    &kBlockColumnsLimit, &kBlockKLimit,        &kScratchLimit, &kSplitLimit,
    &kSplitPhases,       &kBatchInvariantSplit};

// The tasks that C can be cut into before the transforms start to dominate
// them.
int64_t EfficientTasks(const WinogradForm& form, int64_t columns,
                       int64_t copies) {
  return copies * DivideRoundingUp(Volume(form.rows), 48) *
         DivideRoundingUp(columns, 48);
}

class WinogradAnalysis final : public Analysis {
 public:
  explicit WinogradAnalysis(const Request& request)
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
    const Correlation& c = request_.largest;
    ForEachConfig([&](const Config& config) {
      const WinogradForm form = FormOf(request_.shape, config, c);
      if (config[kSplit] > 2 || form.points() == 1) return;
      ForEachBlocking(config, {{24, 48, 96, 192, 384}, Volume(form.rows)},
                      {{96, 192, 384}, c.columns},
                      {{32, 64, 128, 256}, Volume(form.k)}, visit);
    });
  }

 private:
  void ForEachConfig(ConfigVisitor visit) const {
    const Correlation& c = request_.largest;
    const auto points_on = [&](size_t axis, int32_t points) {
      return c.rows[axis] > 1 && c.k[axis] > 1 ? points : 1;
    };
    for (const int32_t points : {6, 4}) {
      const cpu::Tile& tile = cpu::FittingTile(
          set_, cpu::FormatFor(request_.shape.type), c.columns);
      Config config = {tile.rows, tile.columns};
      config[kPointsH] = points_on(kernels::kHAxis, points);
      config[kPointsW] = points_on(kernels::kWAxis, points);
      const WinogradForm form = FormOf(request_.shape, config, c);
      SetBlocks(cpu::ChooseWinogradBlocks(form, c.columns), config);
      ForEachSplit(config, Volume(form.k),
                   EfficientTasks(form, c.columns, request_.shape.groups),
                   visit);
      if (form.points() == 1) break;
    }
  }

  bool Check(const Config& config, Verdict& verdict) const {
    const auto is_compiled = [](int32_t points) {
      return points == 1 || points == 4 || points == 6;
    };
    return verdict.Holds(kCompiledTile,
                         HasTile({set_, request_.shape, config})) &&
           verdict.Holds(kPointsLimit, is_compiled(config[kPointsH]) &&
                                           is_compiled(config[kPointsW])) &&
           verdict.Within(kBlockRowsLimit, config[kBlockRows],
                          cpu::kChannelGranule, cpu::kMaxBlockRows) &&
           verdict.Within(kBlockColumnsLimit, config[kBlockColumns],
                          config[kTileColumns], cpu::kMaxTaskColumns) &&
           verdict.Within(kBlockKLimit, config[kBlockK], cpu::kChannelGranule,
                          cpu::kMaxWinogradK) &&
           verdict.Within(kScratchLimit,
                          ScratchWords({set_, request_.shape, config}), 1,
                          cpu::WinogradScratch::kWords) &&
           CheckSplit(request_, config, verdict);
  }

  Verdict Estimate(const Config& config) const {
    const Shape& shape = request_.shape;
    const Lowering lowering(shape, false);
    // Each of a few phases has its own form. Of many, the first stands for all.
    const int64_t phases = request_.phases;
    const int64_t costed = phases <= 4 ? phases : 1;
    cpu::Cycles cycles = 0;
    int64_t tasks = 1;
    for (int64_t phase = 0; phase < costed; ++phase) {
      const Correlation c =
          costed > 1 ? lowering.Lower(0, phase).correlation : request_.largest;
      const WinogradForm form = FormOf(shape, config, c);
      cycles += ModelOf({set_, shape, config}, c, form).SerialCycles();
      tasks = std::max(tasks,
                       EfficientTasks(form, c.columns, shape.groups * phases));
    }
    return Accept(request_, config, cycles * shape.groups * (phases / costed),
                  tasks);
  }

  const Request& request_;
  const cpu::InstructionSet& set_;
};

class CpuWinograd final : public BlockedSolver {
 public:
  constexpr CpuWinograd()
      : BlockedSolver({.name = "cpu_winograd",
                       .id = 1002,
                       .backend = Backend::kCpu,
                       .algorithm = Algorithm::kWinograd,
                       .winograd = Winograd::kFp32Transforms,
                       .fields = kFields,
                       .limits = kLimits}) {}

  Verdict Screen(const Request& request) const override {
    Verdict verdict;
    verdict.Holds(kFloatingPoint, IsFloat(request.shape.type));
    return verdict;
  }

  void Analyse(const Request& request, AnalysisUser use) const override {
    use(WinogradAnalysis(request));
  }

  // In terms of the plain sum that whole tiles and pieces would equal.
  double RoundUpShare(const Request& request,
                      const Config& config) const override {
    const int64_t lanes = Access::InstructionSetOf(request.target).lanes;
    return Lowering(request.shape, false)
        .RoundUpShare([&](const Correlation& c) {
          const WinogradForm form = FormOf(request.shape, config, c);
          return static_cast<double>(Volume(form.rows)) *
                 static_cast<double>(Volume(form.k)) *
                 static_cast<double>(kernels::RoundUp(c.columns, lanes)) *
                 static_cast<double>(form.outputs_per_tile() *
                                     form.taps_per_piece());
        });
  }

 private:
  Cut CutIntoTasks(const Setting& setting, const Correlation& largest,
                   int64_t copies, int threads) const override {
    const WinogradForm form = FormOf(setting.shape, setting.config, largest);
    return {form.rows, ModelOf(setting, largest, form)
                           .Choose(copies, setting.config[kSplit], threads)};
  }

  void RunTask(const RunSetting& setting, const Correlation& correlation,
               const cpu::Operands& operands, const kernels::PerAxis& cut_rows,
               cpu::Task task, cpu::Scratch& scratch) const override {
    const WinogradForm form =
        FormOf(setting.shape, setting.config, correlation);
    // A phase with other taps has other tiles, and gets the same share of them.
    for (size_t i = 0; i < kernels::kAxes; ++i) {
      if (form.rows[i] == cut_rows[i]) continue;
      const auto scaled = [&](int64_t row) {
        return static_cast<int64_t>(__int128_t{row} * form.rows[i] /
                                    cut_rows[i]);
      };
      const int64_t end = scaled(task.rows.begin[i] + task.rows.size[i]);
      task.rows.begin[i] = scaled(task.rows.begin[i]);
      task.rows.size[i] = end - task.rows.begin[i];
      if (task.rows.size[i] == 0) return;
    }
    cpu::RunWinogradTask(setting.kernels, correlation, form,
                         BlockingOf(setting), operands, task, scratch.winograd);
  }

  PreparedBlocks PreparedBlocksOf(
      const Setting& setting, const Correlation& correlation) const override {
    const WinogradForm form =
        FormOf(setting.shape, setting.config, correlation);
    const cpu::Blocking blocking = BlockingOf(setting);
    return {form.KBlocks(blocking.k).count(),
            cpu::PreparedWinogradBlockWords(correlation, form, blocking)};
  }

  void PrepareBlock(const RunSetting& setting, const Correlation& correlation,
                    const cpu::Operands& operands, int64_t block,
                    cpu::Scratch& scratch) const override {
    cpu::PrepareWinogradBlock(
        setting.kernels, correlation,
        FormOf(setting.shape, setting.config, correlation), BlockingOf(setting),
        operands, block, scratch.winograd);
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): solver_list.cc declares it.
const Solver* CpuWinogradSolver() {
  static constexpr CpuWinograd kSolver;
  return &kSolver;
}

}  // namespace kiln::internal

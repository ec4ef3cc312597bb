// Winograd on the CPU, with fp32 transforms of four, six or eight points on the
// height and the width: F(2,3), F(4,3), F(4,5) and their like for other filters
// and for backward weights. kernels/cpu/winograd/form.h has the rule and an
// example.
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
#include "lib/cpu/fingerprint.h"
#include "lib/cpu/model/blocking.h"
#include "lib/cpu/model/costs.h"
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

bool CanTile(const Correlation& c, size_t axis) {
  return c.rows[axis] > 1 && c.k[axis] > 1;
}
bool HasTiledAxis(const Correlation& c) {
  return CanTile(c, kernels::kHAxis) || CanTile(c, kernels::kWAxis);
}

cpu::WinogradModel ModelOf(const CpuSolver::Setting& setting,
                           const cpu::Costs& costs, const Correlation& c,
                           const WinogradForm& form) {
  return {setting.set,
          costs,
          c,
          setting.shape.groups,
          form,
          setting.shape.type,
          BlockingOf(setting.config)};
}

cpu::Picoseconds TimeOf(const CpuSolver::Setting& setting,
                        const cpu::Costs& costs, const Correlation& largest,
                        int64_t phases) {
  // Each of a few phases has its own form. Of many, the largest stands for all.
  const int64_t costed = phases <= 4 ? phases : 1;
  cpu::Picoseconds time = 0;
  for (int64_t phase = 0; phase < costed; ++phase) {
    const Correlation c =
        costed > 1 ? Lowering(setting.shape, false).Lower(0, phase).correlation
                   : largest;
    const WinogradForm form = FormOf(setting.shape, setting.config, c);
    const cpu::WinogradModel model = ModelOf(setting, costs, c, form);
    time += model.TaskTime(model.whole(), 1);
  }
  return time * (phases / costed);
}

int64_t ScratchWords(const Config& config) {
  return cpu::WinogradWords(int64_t{config[kPointsH]} * config[kPointsW],
                            BlockingOf(config));
}

constexpr Limit kFloatingPoint = {
    "floating_point",
    "it takes only floating-point types, since its transforms are in fp32"};
constexpr Limit kPointsLimit = {
    "other_points", "points_h and points_w must each be 1, 4, 6 or 8"};
// Eight points err six times as much as six. The tolerance grows faster with
// the length of a sum than that error does, and from this length on it has
// room.
constexpr int64_t kLeastTermsForEightPoints = 1024;
constexpr Limit kEightPointsLimit = {
    "eight_points",
    "8 points are accurate enough only for sums of at least 1024 terms"};
constexpr Limit kBlockRowsLimit = {
    "block_rows", "a block has a granule of channels, and a table of offsets"};
constexpr Limit kBlockKLimit = {"block_depth", kBlockRowsLimit.reason};
constexpr Limit kScratchLimit = {
    "scratch_words", "the three transforms of a block must fit the scratch"};
constexpr const Limit* kLimits[] = {
    &kFloatingPoint,       &kCompiledTile,      &kPointsLimit,
    &kBlockRowsLimit,      &kBlockColumnsLimit, &kBlockKLimit,
    &kScratchLimit,        &kSplitLimit,        &kSplitPhases,
    &kBatchInvariantSplit, &kEightPointsLimit};

// The tasks that C can be cut into before the transforms start to dominate
// them.
int64_t EfficientTasks(const Request& request, const WinogradForm& form) {
  return request.shape.groups * request.phases *
         DivideRoundingUp(Volume(form.rows), 48) *
         DivideRoundingUp(request.largest.columns, 48);
}

class WinogradAnalysis final : public Analysis {
 public:
  explicit WinogradAnalysis(const Request& request)
      : request_(request), set_(Access::InstructionSetOf(request.target)) {}

  Verdict Judge(const Config& config) const override {
    Verdict verdict;
    if (!Check(config, verdict)) return verdict;
    return Accept(request_, config, Time(config),
                  EfficientTasks(request_, FormOf(request_.shape, config,
                                                  request_.largest)));
  }

  void Search(Candidates& candidates) const override {
    // With no axis to tile, it is the implicit GEMM with more copies.
    if (!HasTiledAxis(request_.largest) &&
        candidates.bound() != Candidates::kNoBound) {
      return;
    }
    ForEachForm([&](const Config& config, const WinogradForm& form) {
      const cpu::Picoseconds time = Time(config);
      const int64_t tasks = EfficientTasks(request_, form);
      ForEachSplit(request_, config, form.KBlocks(config[kBlockK]).count(),
                   tasks, [&](const Config& split) {
                     candidates.Add(split,
                                    Accept(request_, split, time, tasks));
                   });
    });
  }

  void ForEachExtraConfig(ConfigVisitor visit) const override {
    ForEachForm([&](const Config& config, const WinogradForm& form) {
      if (form.points() == 1) return;
      ForEachBlocking(config, {{24, 48, 96, 192, 384}, Volume(form.rows)},
                      {{64, 128, 192, 384}, request_.largest.columns},
                      {{32, 64, 128, 256}, Volume(form.k)}, visit);
    });
  }

 private:
  template <typename Visitor>
  void ForEachForm(Visitor visit) const {
    const Correlation& c = request_.largest;
    const auto points_on = [&](size_t axis, int32_t points) {
      return CanTile(c, axis) ? points : 1;
    };
    const auto offer = [&](int32_t h_points, int32_t w_points) {
      Config config = {};
      config[kSplit] = 1;
      config[kPointsH] = points_on(kernels::kHAxis, h_points);
      config[kPointsW] = points_on(kernels::kWAxis, w_points);
      const WinogradForm form = FormOf(request_.shape, config, c);
      SetBlocking(cpu::ChooseWinogradBlocking(set_, form, c.columns), config);
      visit(config, form);
      return form;
    };
    const WinogradForm largest = offer(6, 6);
    if (largest.points() == 1) return;
    // For three taps, eight points save too little to pay for their transforms.
    const Shape& shape = request_.shape;
    if (std::max(shape.filter[1] / shape.stride[1],
                 shape.filter[2] / shape.stride[2]) > 3 &&
        MayTakeEightPoints()) {
      offer(8, 8);
    }
    // Smaller tiles win only where large ones are few, or have short pieces.
    if (Volume(largest.rows) < 256 || !largest.sums_channels() ||
        largest.w.pieces.length != 3) {
      offer(4, 4);
    }
    // With few tiles, transforming B is much of the work. On one axis alone, it
    // makes half as many words.
    if (largest.points() > cpu::kMaxAxisPoints && Volume(largest.rows) < 48) {
      offer(1, 6);
    }
  }

  bool MayTakeEightPoints() const {
    // Another phase may have a tap less on each axis.
    kernels::PerAxis k = request_.largest.k;
    for (size_t axis = 0; axis < kSpatialAxes; ++axis) {
      int64_t& taps = k[kernels::kFirstSpatialAxis + axis];
      if (taps > 1 && AxisPhases(request_.shape, axis) > 1) --taps;
    }
    return Volume(k) >= kLeastTermsForEightPoints;
  }

  cpu::Picoseconds Time(const Config& config) const {
    // The factor keeps the model from ever choosing a form that saves nothing.
    return TimeOf({set_, request_.shape, config}, cpu::CostsOf(set_),
                  request_.largest, request_.phases) *
           (HasTiledAxis(request_.largest) ? 1 : 4);
  }

  bool Check(const Config& config, Verdict& verdict) const {
    const auto is_compiled = [](int32_t points) {
      return points == 1 || points == 4 || points == 6 || points == 8;
    };
    return verdict.Holds(kCompiledTile, HasTile(set_, config)) &&
           verdict.Holds(kPointsLimit, is_compiled(config[kPointsH]) &&
                                           is_compiled(config[kPointsW])) &&
           verdict.Holds(kEightPointsLimit,
                         std::max(config[kPointsH], config[kPointsW]) < 8 ||
                             MayTakeEightPoints()) &&
           verdict.Within(kBlockRowsLimit, config[kBlockRows],
                          cpu::kChannelGranule, cpu::kMaxBlockRows) &&
           verdict.Within(kBlockColumnsLimit, config[kBlockColumns],
                          config[kTileColumns], cpu::kMaxBlockColumns) &&
           verdict.Within(kBlockKLimit, config[kBlockK], cpu::kChannelGranule,
                          cpu::kMaxWinogradK) &&
           verdict.Within(kScratchLimit, ScratchWords(config), 1,
                          cpu::kMaxWinogradWords) &&
           CheckSplit(request_, config, verdict);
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

  cpu::Picoseconds SerialTime(const Setting& setting,
                              const cpu::Costs& costs) const override {
    return TimeOf(setting, costs,
                  Lowering(setting.shape, false).LargestSubProblem(),
                  PhaseCount(setting.shape));
  }

 private:
  Cut CutIntoTasks(const Setting& setting, int threads) const override {
    const Correlation largest =
        Lowering(setting.shape, false).LargestSubProblem();
    const WinogradForm form = FormOf(setting.shape, setting.config, largest);
    const cpu::WinogradModel model =
        ModelOf(setting, cpu::CostsOf(setting.set), largest, form);
    return {model.whole(), model.Choose(PhaseCount(setting.shape),
                                        setting.config[kSplit], threads)};
  }

  void RunTask(const RunSetting& setting, Job job,
               cpu::Scratch& scratch) const override {
    const Lowering lowering(setting.shape, false);
    SubProblem sub = lowering.Lower(0, job.phase);
    Correlation& c = sub.correlation;
    if (job.split != nullptr) {
      job.split->Redirect(job.task.slice, c, job.operands.output);
    }
    const WinogradForm form = FormOf(setting.shape, setting.config, c);
    // A phase with other taps has other tiles, and gets the same share of them.
    cpu::Box& rows = job.task.rows;
    for (size_t i = 0; i < kernels::kAxes; ++i) {
      if (form.rows[i] == job.cut.whole.rows[i]) continue;
      const auto scaled = [&](int64_t row) {
        return static_cast<int64_t>(cpu::Count{row} * form.rows[i] /
                                    job.cut.whole.rows[i]);
      };
      const int64_t end = scaled(rows.end(i));
      rows.begin[i] = scaled(rows.begin[i]);
      rows.size[i] = end - rows.begin[i];
      if (rows.size[i] == 0) return;
    }

    const cpu::Blocking blocking = BlockingOf(setting.config);
    const Lowering::Steps steps = lowering.PartSteps();
    const cpu::Tiling blocks(
        job.task.columns,
        {1,
         cpu::WinogradColumns(blocking,
                              job.task.columns.size[cpu::kColumnAxis]),
         1, 1, 1});
    for (int64_t i = 0; i < blocks.count(); ++i) {
      job.task.columns = blocks[i];
      const int64_t group = job.task.columns.begin[cpu::kGroupAxis];
      cpu::Operands operands = job.operands;
      operands.a = operands.a + (sub.a_offset + group * steps.a);
      operands.output = operands.output.Advanced(
          sub.c_offset + group * c.columns * c.c_column_stride,
          group * c.columns);
      if (operands.prepared == nullptr) {
        operands.b = operands.b + (sub.b_offset + group * steps.b);
      } else {
        operands.prepared +=
            group *
            static_cast<int64_t>(PreparedBlocks(c, form, blocking).words());
      }
      cpu::RunWinogradTask(setting.kernels, c, form, blocking, operands,
                           job.task, scratch);
    }
  }

  // Of one group.
  static PreparedParts PreparedBlocks(const Correlation& c,
                                      const WinogradForm& form,
                                      const cpu::Blocking& blocking) {
    return {form.KBlocks(blocking.k).count(),
            cpu::PreparedWinogradBlockWords(c, form, blocking)};
  }

  // A part is one group's block of K.
  PreparedParts PreparedPartsOf(const Setting& setting,
                                int64_t phase) const override {
    const Correlation c =
        Lowering(setting.shape, false).Lower(0, phase).correlation;
    PreparedParts parts =
        PreparedBlocks(c, FormOf(setting.shape, setting.config, c),
                       BlockingOf(setting.config));
    parts.count *= setting.shape.groups;
    return parts;
  }

  void PreparePart(const RunSetting& setting, int64_t phase,
                   const cpu::Operands& operands, int64_t part,
                   cpu::Scratch& scratch) const override {
    const PreparedParts parts = PreparedPartsOf(setting, phase);
    const int64_t blocks = parts.count / setting.shape.groups;
    const SubProblem sub =
        Lowering(setting.shape, false).Lower(part / blocks, phase);
    cpu::Operands of_group = operands;
    of_group.b = operands.b + sub.b_offset;
    of_group.prepared +=
        part / blocks * blocks * static_cast<int64_t>(parts.words_each);
    cpu::PrepareWinogradBlock(
        setting.kernels, sub.correlation,
        FormOf(setting.shape, setting.config, sub.correlation),
        BlockingOf(setting.config), of_group, part % blocks, scratch);
  }

  void AddPackingOfPhase(const Setting& setting, int64_t phase,
                         Fingerprint& fingerprint) const override {
    const SubProblem sub = Lowering(setting.shape, false).Lower(0, phase);
    const Correlation& c = sub.correlation;
    const WinogradForm form = FormOf(setting.shape, setting.config, c);
    fingerprint.Add(c.k, form.KBlocks(setting.config[kBlockK]).part(),
                    sub.b_offset, c.b_strides);
    for (const size_t axis : cpu::kTiledAxes) {
      const cpu::TiledAxis& tiled = form.on(axis);
      fingerprint.Add(tiled.tiles.length, tiled.pieces.length,
                      tiled.pieces.spacing, c.k_step[axis] < 0);
    }
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): solver_list.cc declares it.
const Solver* CpuWinogradSolver() {
  static constexpr CpuWinograd kSolver;
  return &kSolver;
}

}  // namespace kiln::internal

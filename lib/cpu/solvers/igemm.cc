// The implicit GEMM on the CPU, which serves every valid problem.
//
// All of its offsets are 64-bit, so its limits come from its scratch alone.
// docs/accuracy.md lists the fields that affect the bits.

#include "kernels/cpu/igemm/igemm.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/block.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/igemm/pack.h"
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
#include "lib/cpu/model/blocking.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/model/igemm_model.h"
#include "lib/cpu/solvers/blocked_solver.h"
#include "lib/cpu/solvers/gemm_lowering.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal {
namespace {

using cpu::Gemm;
using cpu::InLanes;
using kernels::DivideRoundingUp;
using kernels::Volume;

// Each is 0 or 1. The first three say what is in the lanes, if not the columns.
enum Field : uint8_t {
  kAcrossGroups = kFirstOwnField,
  kAcrossRows,
  kAcrossK,
  kFoldPhases,
  kSkipPadding,
  kDotProduct,
};
constexpr std::string_view kFields[] = {
    KILN_BLOCKED_FIELDS, "across_groups", "across_rows", "across_k",
    "fold_phases",       "skip_padding",  "dot_product"};

GemmOptions OptionsOf(const Config& config) {
  return {.in_lanes = config[kAcrossGroups] == 1 ? InLanes::kGroups
                      : config[kAcrossRows] == 1 ? InLanes::kRows
                      : config[kAcrossK] == 1    ? InLanes::kK
                                                 : InLanes::kColumns,
          .folds_phases = config[kFoldPhases] == 1,
          .skips_padding = config[kSkipPadding] == 1,
          .uses_dot_product = config[kDotProduct] == 1};
}

Config ConfigOf(const GemmOptions& options, const cpu::Blocking& blocking) {
  Config config = {};
  SetBlocking(blocking, config);
  config[kSplit] = 1;
  config[kAcrossGroups] = int32_t{options.in_lanes == InLanes::kGroups};
  config[kAcrossRows] = int32_t{options.in_lanes == InLanes::kRows};
  config[kAcrossK] = int32_t{options.in_lanes == InLanes::kK};
  config[kFoldPhases] = int32_t{options.folds_phases};
  config[kSkipPadding] = int32_t{options.skips_padding};
  config[kDotProduct] = int32_t{options.uses_dot_product};
  return config;
}

int64_t UnfoldedPhases(const Shape& shape, const Config& config) {
  return config[kFoldPhases] == 1 ? 1 : PhaseCount(shape);
}

// Where phases are separate, one stands for them all when blocks and tasks are
// cut. Phase 0 has the most rows, and without the padding the most taps too.
Shape ShapeOfLargest(Shape shape, const GemmOptions& options) {
  if (shape.direction == Direction::kBackwardData && !options.folds_phases &&
      PhaseCount(shape) > 1)
    shape.pad = {};
  return shape;
}

Gemm LargestGemm(const Shape& shape, const GemmOptions& options) {
  return LowerToGemm(ShapeOfLargest(shape, options), options, 0);
}

Gemm LargestGemm(const CpuSolver::Setting& setting) {
  return LargestGemm(setting.shape, OptionsOf(setting.config));
}

cpu::IgemmModel ModelOf(const CpuSolver::Setting& setting,
                        const cpu::Costs& costs, const Gemm& gemm) {
  return {setting.set, costs, gemm, setting.shape.type,
          BlockingOf(setting.config)};
}

cpu::Picoseconds TimeOf(const CpuSolver::Setting& setting,
                        const cpu::Costs& costs, const Gemm& largest) {
  const auto time_of = [&](const Gemm& gemm) {
    const cpu::IgemmModel model = ModelOf(setting, costs, gemm);
    return model.TaskTime(model.whole(), 1);
  };
  // The phases differ in their taps. Of many, the first few stand for all.
  const int64_t phases = UnfoldedPhases(setting.shape, setting.config);
  if (phases == 1) return time_of(largest);
  const int64_t costed = std::min<int64_t>(phases, 4);
  cpu::Picoseconds time = 0;
  for (int64_t phase = 0; phase < costed; ++phase) {
    time +=
        time_of(LowerToGemm(setting.shape, OptionsOf(setting.config), phase));
  }
  return phases == costed ? time : time / costed * phases;
}

bool HasDotProduct(const cpu::InstructionSet& set, DataType type) {
  const std::optional<cpu::OperandFormat> format =
      cpu::DotProductFormatFor(type);
  return format.has_value() && set.Has(*format);
}

constexpr Limit kBlockRowsLimit = {
    "block_rows", "a patch and its offsets must fit the scratch"};
constexpr Limit kBlockKLimit = {"block_depth",
                                "a patch and the panels must fit the scratch"};
constexpr Limit kAcrossGroupsLimit = {
    "across_groups", "it is 0 or 1, and lanes across groups need two groups"};
constexpr Limit kAcrossRowsLimit = {
    "across_rows", "it is 0 or 1, and needs the lanes to itself"};
constexpr Limit kAcrossKLimit = {
    "across_k",
    "it is 0 or 1, and needs backward weights and the lanes to itself"};
constexpr Limit kFoldPhasesLimit = {
    "fold_phases",
    "it is 0 or 1, and needs strided backward data with no dilation"};
constexpr Limit kSkipPaddingLimit = {"skip_padding",
                                     "it is 0 or 1, and all lanes must have "
                                     "the same taps, which rows and K do not"};
constexpr Limit kDotProductLimit = {
    "dot_product",
    "it is 0 or 1, and needs the target's instruction for the type, with "
    "columns or rows in the lanes"};
constexpr const Limit* kLimits[] = {
    &kCompiledTile,        &kBlockRowsLimit,    &kBlockColumnsLimit,
    &kBlockKLimit,         &kSplitLimit,        &kSplitPhases,
    &kBatchInvariantSplit, &kAcrossGroupsLimit, &kAcrossRowsLimit,
    &kAcrossKLimit,        &kFoldPhasesLimit,   &kSkipPaddingLimit,
    &kDotProductLimit};

// The tasks that C can be cut into before packing starts to dominate them.
int64_t EfficientTasks(const Gemm& gemm, int64_t phases) {
  const int64_t groups = gemm.column_parts[cpu::kGroupAxis];
  const int64_t group_columns = Volume(gemm.column_parts) / groups;
  // Groups that share cache lines or vectors stay together.
  const bool shares = gemm.in_lanes == InLanes::kGroups ||
                      gemm.a_group_stride < cpu::kCacheLineWords;
  return phases * DivideRoundingUp(Volume(gemm.rows), 96) *
         DivideRoundingUp(group_columns, 32) *
         (shares ? DivideRoundingUp(groups, cpu::kMaxLanes) : groups);
}

// The products that the micro-kernels make, with all the taps. Tiles shrink at
// the edges of C, so only the index in the lanes is rounded up, and the words.
// With rows in the lanes, it is what one thread would make.
double Multiplies(const CpuSolver::Setting& setting, const Gemm& gemm) {
  const int64_t lanes = setting.set.lanes;
  const auto rounded = [](int64_t count, int64_t multiple) {
    return static_cast<double>(kernels::RoundUp(count, multiple)) /
           static_cast<double>(count);
  };
  double factor = cpu::InfoOf(gemm.format).slots;
  switch (gemm.in_lanes) {
    case InLanes::kColumns:
      factor *= rounded(gemm.columns, lanes);
      break;
    case InLanes::kGroups:
      factor *= rounded(setting.shape.groups * gemm.joined_pixels, lanes);
      break;
    case InLanes::kK:
      factor *= rounded(gemm.k[kernels::kWAxis], cpu::kPartialSums);
      break;
    case InLanes::kRows: {
      const auto layout = cpu::BlockLayout::Of(
          gemm, BlockingOf(setting.config),
          {{.size = gemm.rows}, {.size = gemm.column_parts}, 0, 1},
          setting.shape.type, lanes, cpu::SourceOfB::kInPlace,
          setting.shape.output_type == SumType(setting.shape.type));
      int64_t rows_of_span = 1;
      for (size_t i = layout.sums.first_span_axis; i < kernels::kAxes; ++i)
        rows_of_span *= layout.rows[i];
      factor *= static_cast<double>(
                    kernels::RoundUp(layout.sums.SpanOf(layout.rows), lanes)) /
                static_cast<double>(rows_of_span);
      break;
    }
  }
  return factor * static_cast<double>(Volume(gemm.k));
}

class IgemmAnalysis final : public Analysis {
 public:
  explicit IgemmAnalysis(const Request& request)
      : request_(request), set_(Access::InstructionSetOf(request.target)) {}

  Verdict Judge(const Config& config) const override {
    Verdict verdict;
    if (!Check(config, verdict)) return verdict;
    const Gemm gemm = LargestGemm({set_, request_.shape, config});
    return Accept(request_, config, Time(config, gemm), Tasks(config, gemm));
  }

  void Search(Candidates& candidates) const override {
    ForEachGemm(Choices::kLikely, [&](const Config& config, const Gemm& gemm) {
      const cpu::Picoseconds time = Time(config, gemm);
      const int64_t tasks = Tasks(config, gemm);
      const int64_t k_blocks =
          tasks < kManyCores ? cpu::KBlocks(gemm, config[kBlockK]).count() : 0;
      ForEachSplit(request_, config, k_blocks, tasks, [&](const Config& split) {
        candidates.Add(split, Accept(request_, split, time, tasks));
      });
    });
  }

  void ForEachExtraConfig(ConfigVisitor visit) const override {
    ForEachGemm(Choices::kAll, [&](Config config, const Gemm& gemm) {
      // Keep the split that gives two threads work.
      if (Tasks(config, gemm) == 1 && MaySplit(request_)) config[kSplit] = 2;
      const int64_t rows = Volume(gemm.rows);
      const int64_t columns = Volume(gemm.column_parts);
      const int64_t k = Volume(gemm.k);
      const int32_t width = config[kTileColumns];
      for (const cpu::Tile& tile : set_.tiles) {
        Config other = config;
        other[kTileRows] = tile.rows;
        other[kTileColumns] = tile.columns;
        visit(other);
      }
      switch (gemm.in_lanes) {
        case InLanes::kColumns:
          return ForEachBlocking(config, {{96, 384}, rows},
                                 {{width, 192, 384}, columns},
                                 {{64, 144, 384, 768}, k}, visit);
        case InLanes::kRows:
          return ForEachBlocking(config, {{64, 256, 1024, 4096}, rows},
                                 {{1, 16, 96, 384}, columns},
                                 {{48, 144, 512}, k}, visit);
        case InLanes::kGroups:
          return ForEachBlocking(config, {{32, 96, 384}, rows},
                                 {{16, 64, 192, 384}, columns},
                                 {{64, 192, 768}, k}, visit);
        case InLanes::kK:
          return ForEachBlocking(config, {{48, 384}, rows},
                                 {{1, 16, 128}, columns}, {{16, 64, 256}, k},
                                 visit);
      }
    });
  }

 private:
  // Costing a choice takes time, so planning leaves out those that seldom win.
  enum class Choices : uint8_t { kLikely, kAll };

  // Visits ways of filling the lanes, with and without the padding.
  template <typename Visitor>
  void ForEachGemm(Choices choices, Visitor visit) const {
    const Shape& shape = request_.shape;
    const bool tries_all = choices == Choices::kAll;
    GemmOptions options = {.folds_phases =
                               request_.phases > 1 && CanFoldPhases(shape)};
    const auto offer = [&](InLanes in_lanes) {
      const bool broadcasts =
          in_lanes == InLanes::kColumns || in_lanes == InLanes::kRows;
      options.in_lanes = in_lanes;
      options.uses_dot_product = broadcasts && HasDotProduct(set_, shape.type);
      options.skips_padding = false;
      Gemm gemm = LargestGemm(shape, options);
      Config config = ConfigOf(options, cpu::ChooseIgemmBlocking(set_, gemm));
      visit(config, gemm);
      if (in_lanes == InLanes::kRows || in_lanes == InLanes::kK ||
          !gemm.ReachesPadding())
        return;
      gemm.skips_padding = true;
      config[kSkipPadding] = 1;
      visit(config, gemm);
    };
    const int64_t columns = GroupColumns(shape);
    const bool is_narrow = columns < int64_t{2} * cpu::kMaxLanes;
    const bool is_weights = shape.direction == Direction::kBackwardWeights;
    // Rows in the lanes spare a channels-first output its transpose, which
    // matters if the sums are short.
    const bool is_plain_and_channels_first =
        request_.largest.c_column_stride > 1 &&
        (kernels::SpatialVolume(request_.largest.k) <= 4 ||
         shape.in_channels < 8);
    offer(InLanes::kColumns);
    if (shape.groups > 1 && is_narrow) offer(InLanes::kGroups);
    if (is_narrow ||
        (!is_weights && (tries_all || is_plain_and_channels_first)))
      offer(InLanes::kRows);
    if (is_narrow && is_weights) offer(InLanes::kK);
  }

  bool Check(const Config& config, Verdict& verdict) const {
    const Shape& shape = request_.shape;
    const auto is_allowed = [&](const Limit& limit, Field field,
                                bool may_be_set) {
      return verdict.Within(limit, config[field], 0, may_be_set ? 1 : 0);
    };
    const bool has_groups = config[kAcrossGroups] == 1;
    const bool has_rows = config[kAcrossRows] == 1;
    const bool has_k = config[kAcrossK] == 1;
    // A task may have to start at a panel only if the columns are in the lanes.
    const bool has_panels = !has_groups && !has_rows && !has_k;
    return verdict.Holds(kCompiledTile, HasTile(set_, config)) &&
           is_allowed(kAcrossGroupsLimit, kAcrossGroups, shape.groups > 1) &&
           is_allowed(kAcrossRowsLimit, kAcrossRows, !has_groups) &&
           is_allowed(kAcrossKLimit, kAcrossK,
                      !has_groups && !has_rows &&
                          shape.direction == Direction::kBackwardWeights) &&
           is_allowed(kFoldPhasesLimit, kFoldPhases,
                      request_.phases > 1 && CanFoldPhases(shape)) &&
           is_allowed(kSkipPaddingLimit, kSkipPadding, !has_rows && !has_k) &&
           is_allowed(
               kDotProductLimit, kDotProduct,
               !has_groups && !has_k && HasDotProduct(set_, shape.type)) &&
           verdict.Within(kBlockRowsLimit, config[kBlockRows], 1,
                          has_rows ? cpu::kMaxLaneRows : cpu::kMaxBlockRows) &&
           verdict.Within(
               kBlockColumnsLimit, config[kBlockColumns],
               has_panels ? config[kTileColumns] : 1,
               has_groups ? cpu::kMaxLaneGroups : cpu::kMaxBlockColumns) &&
           verdict.Within(kBlockKLimit, config[kBlockK], 1, cpu::kMaxBlockK) &&
           CheckSplit(request_, config, verdict);
  }

  cpu::Picoseconds Time(const Config& config, const Gemm& gemm) const {
    return TimeOf({set_, request_.shape, config}, cpu::CostsOf(set_), gemm);
  }
  int64_t Tasks(const Config& config, const Gemm& gemm) const {
    return EfficientTasks(gemm, config[kFoldPhases] == 1 ? 1 : request_.phases);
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
                       .limits = kLimits,
                       .first_added_field = kAcrossRows}) {}

  void Analyse(const Request& request, AnalysisUser use) const override {
    use(IgemmAnalysis(request));
  }

  double RoundUpShare(const Request& request,
                      const Config& config) const override {
    const Setting setting = {Access::InstructionSetOf(request.target),
                             request.shape, config};
    const Gemm gemm = LargestGemm(setting);
    if (Volume(gemm.k) == 0) return 0;
    const Gemm unpacked = LowerToUnpackedGemm(
        ShapeOfLargest(request.shape, OptionsOf(config)), OptionsOf(config), 0);
    return 1 -
           static_cast<double>(Volume(unpacked.k)) / Multiplies(setting, gemm);
  }

  cpu::Picoseconds SerialTime(const Setting& setting,
                              const cpu::Costs& costs) const override {
    return TimeOf(setting, costs, LargestGemm(setting));
  }

 private:
  int64_t SeparatePhases(const Setting& setting) const override {
    return UnfoldedPhases(setting.shape, setting.config);
  }

  Cut CutIntoTasks(const Setting& setting, int threads) const override {
    const Gemm gemm = LargestGemm(setting);
    const cpu::IgemmModel model =
        ModelOf(setting, cpu::CostsOf(setting.set), gemm);
    return {model.whole(), model.Choose(SeparatePhases(setting),
                                        setting.config[kSplit], threads)};
  }

  void RunTask(const RunSetting& setting, Job job,
               cpu::Scratch& scratch) const override {
    Gemm gemm =
        LowerToGemm(setting.shape, OptionsOf(setting.config), job.phase);
    if (job.split != nullptr)
      job.split->Redirect(job.task.slice, gemm, job.operands.output);
    // A later phase may have a row less.
    for (size_t i = 0; i < kernels::kAxes; ++i) {
      int64_t& size = job.task.rows.size[i];
      size = std::min(size, gemm.rows[i] - job.task.rows.begin[i]);
      if (size <= 0) return;
    }
    cpu::RunIgemmTask(setting.kernels, gemm, BlockingOf(setting.config),
                      job.operands, job.task, scratch);
  }

  // A part is a block of K.
  PreparedParts PreparedPartsOf(const Setting& setting,
                                int64_t phase) const override {
    const Gemm gemm =
        LowerToGemm(setting.shape, OptionsOf(setting.config), phase);
    const cpu::Blocking blocking = BlockingOf(setting.config);
    // So many columns would overflow the layout, and no memory holds them.
    const bool is_huge = Volume(gemm.column_parts) > int64_t{1} << 44;
    return {cpu::KBlocks(gemm, blocking.k).count(),
            is_huge
                ? int64_t{1} << 60
                : cpu::PreparedLayout(gemm, blocking, setting.set.lanes).words};
  }

  void PreparePart(const RunSetting& setting, int64_t phase,
                   const cpu::Operands& operands, int64_t part,
                   cpu::Scratch& /*scratch*/) const override {
    cpu::PrepareBlock(
        setting.kernels,
        LowerToGemm(setting.shape, OptionsOf(setting.config), phase),
        BlockingOf(setting.config), operands, part);
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): solver_list.cc declares it.
const Solver* CpuIgemmSolver() {
  static constexpr CpuIgemm kSolver;
  return &kSolver;
}

}  // namespace kiln::internal

// The implicit GEMM on the CPU, which serves every valid problem.
//
// docs/accuracy.md lists the fields that affect the bits.

#include "kernels/cpu/igemm/igemm.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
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
#include "lib/cpu/fingerprint.h"
#include "lib/cpu/model/blocking.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/model/igemm_model.h"
#include "lib/cpu/solvers/blocked_solver.h"
#include "lib/cpu/solvers/gemm_lowering.h"
#include "lib/cpu/solvers/igemm_config.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal {
namespace {

using cpu::Gemm;
using cpu::InLanes;
using igemm::kFoldPhases;
using igemm::kSkipPadding;
using igemm::OptionsOf;
using kernels::DivideRoundingUp;
using kernels::Volume;

int64_t UnfoldedPhases(const Shape& shape, const Config& config) {
  return config[kFoldPhases] == 1 ? 1 : PhaseCount(shape);
}

// Where phases are separate, one stands for them all when blocks and tasks are
// cut. Phase 0 has the most rows, and without the padding the most taps too.
Shape ShapeOfLargest(Shape shape, const GemmOptions& options) {
  if (shape.direction == Direction::kBackwardData && !options.folds_phases &&
      PhaseCount(shape) > 1) {
    shape.pad = {};
  }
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
  return {setting.set,
          costs,
          gemm,
          setting.shape.type,
          setting.shape.output_type,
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

class IgemmAnalysis final : public Analysis {
 public:
  explicit IgemmAnalysis(const Request& request)
      : request_(request), set_(Access::InstructionSetOf(request.target)) {}

  Verdict Judge(const Config& config) const override {
    Verdict verdict;
    if (!igemm::Check(request_, config, verdict)) return verdict;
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
      options.in_lanes = in_lanes;
      options.uses_dot_product = igemm::CanUseDotProduct(set_, shape, in_lanes);
      options.skips_padding = false;
      Gemm gemm = LargestGemm(shape, options);
      Config config =
          igemm::ConfigOf(options, cpu::ChooseIgemmBlocking(set_, gemm));
      visit(config, gemm);
      if (in_lanes == InLanes::kRows || in_lanes == InLanes::kK ||
          !gemm.ReachesPadding()) {
        return;
      }
      gemm.skips_padding = true;
      config[kSkipPadding] = 1;
      visit(config, gemm);
    };
    const int64_t columns = GroupColumns(shape);
    const bool is_narrow = columns < int64_t{2} * cpu::kMaxLanes;
    const bool is_weights = shape.direction == Direction::kBackwardWeights;
    // Rows in the lanes spare a channels-first output its transpose, which
    // matters if the sums are short, as a phase's are.
    const bool is_plain_and_channels_first =
        request_.largest.c_column_stride > 1 &&
        (kernels::SpatialVolume(request_.largest.k) <= 4 ||
         shape.in_channels < 8 || options.folds_phases);
    offer(InLanes::kColumns);
    if (shape.groups > 1 && is_narrow) offer(InLanes::kGroups);
    if (is_narrow ||
        (!is_weights && (tries_all || is_plain_and_channels_first))) {
      offer(InLanes::kRows);
    }
    if (is_narrow && is_weights) offer(InLanes::kK);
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
                       .fields = igemm::kFields,
                       .limits = igemm::kLimits,
                       .first_added_field = igemm::kAcrossRows}) {}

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
    const double slot_share = static_cast<double>(Volume(unpacked.k)) /
                              static_cast<double>(Volume(gemm.k)) /
                              cpu::InfoOf(gemm.format).slots;
    return 1 -
           slot_share *
               ModelOf(setting, cpu::CostsOf(setting.set), gemm).LaneShare();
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
    if (job.split != nullptr) {
      job.split->Redirect(job.task.slice, gemm, job.operands.output);
    }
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

  void AddPackingOfPhase(const Setting& setting, int64_t phase,
                         Fingerprint& fingerprint) const override {
    const Gemm gemm =
        LowerToGemm(setting.shape, OptionsOf(setting.config), phase);
    fingerprint.Add(gemm.k, cpu::FitK(gemm, setting.config[kBlockK]),
                    gemm.column_parts, gemm.b_offset, gemm.b_strides,
                    gemm.BColumnStrides(), gemm.in_lanes, gemm.joined_pixels,
                    gemm.format);
    const cpu::WordPacking& words = gemm.packing;
    fingerprint.Add(words.axis, words.b_slot_stride, words.fuller_words,
                    words.fuller_slots, words.other_slots);
    for (const cpu::FoldedAxis& axis : gemm.folded) {
      fingerprint.Add(axis.stride, axis.first_tap, axis.taps);
    }
  }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): solver_list.cc declares it.
const Solver* CpuIgemmSolver() {
  static constexpr CpuIgemm kSolver;
  return &kSolver;
}

}  // namespace kiln::internal

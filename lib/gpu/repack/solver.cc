// The implicit GEMM, after repacking one input or both into the workspace. The
// copies cost a pass through memory, and give the main loop its cheapest loads
// and its largest tiles whatever the layout.
//
//   gpu_igemm_repacked   only repacks.
//   gpu_igemm_folded     also folds neighbouring outputs into the columns.

#include "lib/dispatch/solver.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/correlation.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "kiln/plan.h"
#include "lib/core/arguments.h"
#include "lib/core/empty_tensors.h"
#include "lib/core/lowering.h"
#include "lib/dispatch/limit.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/gpu_solver.h"
#include "lib/gpu/igemm/analysis.h"
#include "lib/gpu/igemm/cost.h"
#include "lib/gpu/igemm/launches.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/index_layout.h"
#include "lib/gpu/placement.h"
#include "lib/gpu/repack/copy.h"
#include "lib/gpu/repack/fold.h"
#include "lib/gpu/repack/launches.h"
#include "lib/gpu/repack/repacking.h"

namespace kiln::internal {
namespace {

// The implicit GEMM's fields come first. A fold always repacks B, so that
// solver has the fold's rows along D, H and W in place of repack_b.
constexpr size_t kRepackA = kIgemmFieldCount;
constexpr size_t kRepackB = kRepackA + 1;
constexpr size_t kFirstFold = kRepackA + 1;

constexpr std::string_view kRepackedFields[] = {
    "tile_rows", "tile_columns", "split",   "wide_a",
    "wide_b",    "repack_a",     "repack_b"};
constexpr std::string_view kFoldedFields[] = {
    "tile_rows", "tile_columns", "split",  "wide_a", "wide_b",
    "repack_a",  "fold_d",       "fold_h", "fold_w"};

constexpr int32_t kMaxFoldRows = 16;
// The positions are the repacking grid's z.
constexpr int64_t kMaxPositions = 65535;

constexpr Limit kRepackALimit = {"repack_a", "it is 0 or 1"};
constexpr Limit kRepackBLimit = {"repack_b", "it is 0 or 1"};
constexpr Limit kNothingToRepack = {
    "nothing_to_repack",
    "neither input would gain, as each is contiguous along K's channels or "
    "has too few of them"};
constexpr Limit kBatchInvariantRepack = {
    "batch_invariant_repack",
    "a batch-invariant plan cannot repack A, since the workspace would grow "
    "with the batch"};
constexpr Limit kSlabLimit = {
    "slab", "an input is too long, or no slab of it fits the workspace"};
constexpr Limit kFoldable = {"foldable",
                             "it needs forward or backward data with one "
                             "group, no dilation, no empty tensor, and "
                             "filters, strides and paddings below 65,536"};
constexpr Limit kFoldLimit = {
    "fold",
    "it is 1 to 16 rows along each axis, with at most 65,535 outputs, all "
    "within one window"};
constexpr Limit kFoldedSplit = {"folded_split", "a folded sum cannot be split"};

constexpr const Limit* kRepackedLimits[] = {
    &kWideALimit,      &kWideBLimit,          &kIgemmTileLimit,
    &kWholeChunks,     &kIgemmSplitLimit,     &kBatchInvariantSplit,
    &kRepackALimit,    &kRepackBLimit,        &kSlabLimit,
    &kNothingToRepack, &kBatchInvariantRepack};
constexpr const Limit* kFoldedLimits[] = {
    &kWideALimit,   &kWideBLimit,          &kIgemmTileLimit, &kWholeChunks,
    &kRepackALimit, &kSlabLimit,           &kFoldable,       &kFoldLimit,
    &kFoldedSplit,  &kBatchInvariantRepack};

bool IsFoldable(const Shape& shape) {
  constexpr int64_t kMost = 65535;
  for (size_t i = 0; i < kSpatialAxes; ++i) {
    if (shape.dilation[i] != 1 ||
        std::max({shape.filter[i], shape.stride[i], shape.pad[i],
                  -shape.pad[i]}) > kMost) {
      return false;
    }
  }
  return shape.groups == 1 && shape.direction != Direction::kBackwardWeights &&
         !HasEmptySums(shape);
}

Spatial FoldRows(const Config& config) {
  return {config[kFirstFold], config[kFirstFold + 1], config[kFirstFold + 2]};
}

// A Repacking with the fold that it refers to, for a configuration whose own
// fields pass their limits.
struct Layout {
  Layout(const Request& request, const Config& config, bool folds)
      : fold(folds ? std::make_optional<Fold>(request.shape, FoldRows(config))
                   : std::nullopt),
        repacking(request, config[kRepackA] == 1,
                  folds || config[kRepackB] == 1, folds ? &*fold : nullptr) {}
  Layout(const Layout&) = delete;
  Layout& operator=(const Layout&) = delete;

  const std::optional<Fold> fold;
  const Repacking repacking;
};

class RepackAnalysis final : public Analysis {
 public:
  RepackAnalysis(const Request& request, bool folds)
      : request_(request), folds_(folds), model_(request) {}

  Verdict Judge(const Config& config) const override {
    Verdict verdict;
    if (!CheckFields(config, verdict)) return verdict;
    const Layout layout(request_, config, folds_);
    if (!CheckSlabs(layout.repacking, verdict) ||
        !verdict.Holds(kFoldedSplit, !folds_ || config[kSplit] == 1)) {
      return verdict;
    }
    const Request gemm = layout.repacking.GemmRequest();
    const IgemmAnalysis analysis(gemm, layout.repacking.slab());
    verdict = analysis.Judge(config);
    if (verdict.refusal.has_value()) return verdict;
    return WithCopies(layout.repacking, analysis.Map(config), config[kSplit]);
  }

  void Search(Candidates& candidates) const override {
    const bool a_gains = GemmOperand::A(request_.shape).GainsFromCopy() &&
                         !request_.batch_invariant;
    const auto with_and_without_a = [&](Config config) {
      SearchWith(config, candidates);
      config[kRepackA] = 1;
      if (a_gains) SearchWith(config, candidates);
    };
    Config config = {};
    if (folds_) {
      ForEachFold([&](const Spatial& rows) {
        std::ranges::copy(rows, config.begin() + kFirstFold);
        with_and_without_a(config);
      });
    } else if (GemmOperand::B(request_.shape).GainsFromCopy()) {
      config[kRepackB] = 1;
      with_and_without_a(config);
    } else {
      config[kRepackA] = 1;
      SearchWith(config, candidates);
    }
  }

 private:
  // The least fold, and the others along H and W that fill at most the columns
  // of a small tile.
  void ForEachFold(absl::FunctionRef<void(const Spatial&)> visit) const {
    constexpr int64_t kMostColumns = 32;
    const kernels::Correlation& c = request_.largest;
    // With one phase, a single row would fold nothing.
    const int64_t least_w = request_.phases > 1 ? 1 : 2;
    visit({1, 1, least_w});
    for (const int64_t h : {1, 2, 4}) {
      for (const int64_t w : {1, 2, 4, 8}) {
        if ((h > 1 || w > least_w) && h <= c.rows[kernels::kHAxis] &&
            w <= c.rows[kernels::kWAxis] &&
            Wide{c.columns} * request_.phases * h * w <= kMostColumns) {
          visit({1, h, w});
        }
      }
    }
  }

  // Adds the GEMM's configurations, with the other fields of `own`.
  void SearchWith(const Config& own, Candidates& candidates) const {
    Verdict verdict;
    if (!CheckFields(own, verdict)) return candidates.Add(own, verdict);
    const Layout layout(request_, own, folds_);
    const Repacking& repacking = layout.repacking;
    if (!CheckSlabs(repacking, verdict)) return candidates.Add(own, verdict);
    const Request gemm = repacking.GemmRequest();
    const int64_t copies = repacking.LeastCost(model_);
    if (IgemmBounds(model_, gemm).WithAny() + copies > candidates.bound()) {
      return;
    }
    IgemmAnalysis(gemm, repacking.slab())
        .ForEachCandidate(
            candidates, copies, [&](Config config, const MappedIgemm& mapped) {
              if (folds_ && config[kSplit] > 1) return;
              std::copy(own.begin() + kRepackA, own.end(),
                        config.begin() + kRepackA);
              candidates.Add(config,
                             WithCopies(repacking, mapped, config[kSplit]));
            });
  }

  bool CheckFields(const Config& config, Verdict& verdict) const {
    const Shape& shape = request_.shape;
    const bool copies_a = config[kRepackA] == 1;
    const bool copies_b = folds_ || config[kRepackB] == 1;
    return verdict.Within(kRepackALimit, config[kRepackA], 0, 1) &&
           (folds_
                ? verdict.Holds(kFoldLimit, FitsFold(FoldRows(config)))
                : verdict.Within(kRepackBLimit, config[kRepackB], 0, 1) &&
                      verdict.Holds(kNothingToRepack, copies_a || copies_b)) &&
           verdict.Holds(kBatchInvariantRepack,
                         !copies_a || !request_.batch_invariant) &&
           verdict.Holds(
               kSlabLimit,
               kernels::Volume(request_.largest.k) <= kMaxSegments &&
                   (!copies_a || GemmOperand::A(shape).CanBeCopied()) &&
                   (!copies_b || GemmOperand::B(shape).CanBeCopied()));
  }

  // The weights must be in one window, and a row's outputs in another.
  bool FitsFold(const Spatial& rows) const {
    const Shape& shape = request_.shape;
    const bool is_forward = shape.direction == Direction::kForward;
    const Strides& strides = is_forward ? shape.y_strides : shape.x_strides;
    Wide positions = 1;
    Wide reach = Wide{GroupColumns(shape) - 1} * strides[1];
    for (size_t i = 0; i < kSpatialAxes; ++i) {
      if (rows[i] < 1 || rows[i] > kMaxFoldRows) return false;
      const int64_t size = rows[i] * (is_forward ? 1 : shape.stride[i]);
      positions *= size;
      reach += Wide{size} * strides[kFirstSpatialAxis + i];
    }
    return positions <= kMaxPositions &&
           positions * GroupColumns(shape) <= Wide{kMaxPositions} * 16 &&
           reach * SizeOf(shape.output_type) <= kMaxSpanBytes / 2 &&
           SpansOf(shape).b <= kMaxSpanBytes / 4 / SizeOf(shape.type);
  }

  static bool CheckSlabs(const Repacking& repacking, Verdict& verdict) {
    return verdict.Holds(
        kSlabLimit, repacking.a_bytes() + repacking.b_bytes() <= kMaxSlabBytes);
  }

  Verdict WithCopies(const Repacking& repacking, const MappedIgemm& mapped,
                     int32_t split) const {
    Verdict verdict = mapped.Judge(split);
    verdict.workspace = std::max(verdict.workspace, kWorkspaceAlignment - 1) +
                        repacking.a_bytes() + repacking.b_bytes();
    verdict.cost += repacking.Cost(model_, mapped.mapping);
    return verdict;
  }

  const Request& request_;
  const bool folds_;
  const CostModel model_;
};

class GpuRepackedIgemm final : public GpuSolver {
 public:
  constexpr GpuRepackedIgemm(std::string_view name, int id, FieldNames fields,
                             std::span<const Limit* const> limits, bool folds)
      : GpuSolver(
            {.name = name,
             .id = id,
             .backend = Backend::kGpu,
             .algorithm = Algorithm::kImplicitGemm,
             // A fold spreads a NaN as Winograd does, so the same policy
             // rules it out.
             .winograd = folds ? Winograd::kFp32Transforms : Winograd::kNone,
             .fields = fields,
             .limits = limits}),
        folds_(folds) {}

  Verdict Screen(const Request& request) const override {
    Verdict verdict;
    const Shape& shape = request.shape;
    if (folds_ ? verdict.Holds(kFoldable, IsFoldable(shape))
               : verdict.Holds(kNothingToRepack,
                               GemmOperand::A(shape).GainsFromCopy() ||
                                   GemmOperand::B(shape).GainsFromCopy())) {
      const CostModel model(request);
      const IgemmBounds bounds(model, request);
      verdict.cost = (folds_ ? bounds.WithNoRoundUp() : bounds.WithAny()) +
                     static_cast<int64_t>(model.Copy(0, 1));
    }
    return verdict;
  }

  void Analyse(const Request& request, AnalysisUser use) const override {
    use(RepackAnalysis(request, folds_));
  }

  double RoundUpShare(const Request& request,
                      const Config& config) const override {
    const Layout layout(request, config, folds_);
    const Request gemm = layout.repacking.GemmRequest();
    double useful =
        1 - IgemmAnalysis(gemm, layout.repacking.slab()).RoundUpShare(config);
    if (layout.fold.has_value()) useful *= layout.fold->UsefulShare();
    return 1 - useful;
  }

  Loop MainLoop(const Request& request, const Config& config) const override {
    const Layout layout(request, config, folds_);
    const Request gemm = layout.repacking.GemmRequest();
    return IgemmAnalysis(gemm, layout.repacking.slab()).MainLoop(config);
  }

  absl::Status ForEachLaunch(const Request& request, const Config& config,
                             const Arguments& arguments,
                             LaunchVisitor visit) const override {
    return ForEachRepackedLaunch(Layout(request, config, folds_).repacking,
                                 config, arguments, visit);
  }

  int64_t PreparedSize(const Request& request,
                       const Config& config) const override {
    const Layout layout(request, config, folds_);
    return layout.repacking.copies_b() ? PreparedBytes(layout.repacking) : 0;
  }

  absl::Status ForEachPreparingLaunch(const Request& request,
                                      const Config& config, const void* w,
                                      uint64_t prepared,
                                      LaunchVisitor visit) const override {
    return internal::ForEachPreparingLaunch(
        Layout(request, config, folds_).repacking, w, prepared, visit);
  }

 private:
  bool folds_;
};

}  // namespace

// NOLINTBEGIN(misc-use-internal-linkage): solver_list.cc declares them.
const Solver* GpuIgemmRepackedSolver() {
  static constexpr GpuRepackedIgemm kSolver(
      "gpu_igemm_repacked", 2006, kRepackedFields, kRepackedLimits, false);
  return &kSolver;
}

const Solver* GpuIgemmFoldedSolver() {
  static constexpr GpuRepackedIgemm kSolver("gpu_igemm_folded", 2007,
                                            kFoldedFields, kFoldedLimits, true);
  return &kSolver;
}
// NOLINTEND(misc-use-internal-linkage)

}  // namespace kiln::internal

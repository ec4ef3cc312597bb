#include "lib/gpu/winograd/cost.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/winograd/shape.h"
#include "kernels/strided_ranges.h"
#include "kiln/data_type.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {
namespace {

using gpu::Family;
using gpu::WinogradShape;
using kernels::Correlation;
using kernels::DivideRoundingUp;
using kernels::StridedRanges;

// A lane's instructions.
constexpr int64_t kPerStep = 45;
constexpr int64_t kPerLoad = 2;
constexpr int64_t kToLocate = 500;
constexpr int64_t kToLocateOutputs = 230;  // Once for an item.
constexpr int64_t kToStoreTile = 160;

}  // namespace

int64_t WinogradRegisters(Family family, const WinogradShape& shape) {
  const int side = shape.Side(family);
  return gpu::kPoints * side * side / shape.Threads(family) + 100;
}

StepWork WinogradStep(Family family, const gpu::Kernel& kernel,
                      int64_t channel_loop) {
  const WinogradShape& shape = kernel.winograd;
  const int64_t side = shape.Side(family);
  const int64_t threads = shape.Threads(family);
  const int64_t values = gpu::kPoints + int64_t{shape.taps()} * shape.taps();
  const int64_t additions = 32 + (shape.taps() == 3 ? 21 : 12);
  const bool is_apart = shape.transforms == gpu::Transforms::kRounded;
  int64_t transform = additions + (is_apart ? 2 * values : 0);
  if (shape.is_rounded() && shape.type == DataType::kBf16) {
    transform += additions + 2 * values + 6 * int64_t{gpu::kPoints};
  } else if (!shape.is_rounded() && shape.type != DataType::kFp32) {
    transform += values;
  }
  const int64_t loads = values * (is_apart ? 2 : 1);
  const int64_t fragment_bytes =
      FragmentCopies(family, shape.multiplied()) * shape.LdsBytes(family);
  return {.multiply = MultiplyClocks(
              family, shape.multiplied(),
              gpu::kPoints * side * side * shape.StepChannels(family),
              PairedPercent(kernel)),
          .vector = (threads * (kPerStep + kPerLoad * loads + transform +
                                kToLocate / channel_loop) +
                     PerFragmentChunk(family, shape.multiplied()) *
                         fragment_bytes / gpu::kChunkBytes) /
                    kVectorLanes,
          .lds = (shape.LdsBytes(family) + fragment_bytes) / kLdsBytesPerClock,
          .cache = threads * loads / kGatheredElements,
          // It takes all of the LDS, or with large items all of the registers.
          .is_alone = family == Family::kCdna2 || family == Family::kCdna3 ||
                      (family == Family::kCdna4 && shape.is_large)};
}

WinogradWork::WinogradWork(Family family, const WinogradShape& shape,
                           const Correlation& c) {
  int64_t tiles = c.rows[kRowAxis] * c.rows[kFirstSpatialAxis];
  int64_t pieces = c.k[kKAxis] * c.k[kFirstSpatialAxis];
  for (size_t i = kFirstSpatialAxis + 1; i < kernels::kAxes; ++i) {
    tiles *= StridedRanges::Of(c.rows[i], c.row_step[i], c.k[i], c.k_step[i],
                               shape.outputs)
                 .count();
    pieces *= StridedRanges::Of(c.k[i], c.k_step[i], c.rows[i], c.row_step[i],
                                shape.taps())
                  .count();
  }
  const int64_t step = shape.StepChannels(family);
  items = DivideRoundingUp(tiles, shape.Side(family)) *
          DivideRoundingUp(c.columns, shape.Side(family));
  steps = DivideRoundingUp(pieces, step);
  channel_loop = ChannelLoopSteps(c.k[kKAxis], step);
}

int64_t LeastWinogradCost(const CostModel& model, const Request& request,
                          const gpu::Kernel& kernel) {
  const WinogradShape& shape = kernel.winograd;
  const Family family = model.family();
  const Correlation& c = request.largest;
  int64_t tiles = c.rows[kRowAxis] * c.rows[kFirstSpatialAxis];
  int64_t pieces = c.k[kKAxis] * c.k[kFirstSpatialAxis];
  for (size_t i = kFirstSpatialAxis + 1; i < kernels::kAxes; ++i) {
    tiles *= DivideRoundingUp(c.rows[i], shape.outputs);
    pieces *= DivideRoundingUp(c.k[i], shape.taps());
  }
  const int64_t side = shape.Side(family);
  const Wide steps = Wide{request.shape.groups} *
                     DivideRoundingUp(c.columns, side) * request.phases *
                     DivideRoundingUp(tiles, side) *
                     (DivideRoundingUp(pieces, shape.StepChannels(family)) + 1);
  return model.LeastTotal(steps * WinogradStep(family, kernel, kToLocate + 1)
                                      .Clocks(family, shape.multiplied()));
}

WinogradCost::WinogradCost(const CostModel& model, const Request& request,
                           const gpu::Kernel& kernel)
    : model_(model),
      request_(request),
      kernel_(kernel),
      work_(model.family(), kernel.winograd, request.largest),
      items_(work_.items * std::min<int64_t>(request.phases, gpu::kMaxJobs)) {}

bool WinogradCost::IsMostlyRoundUp() const {
  const WinogradShape& shape = kernel_.winograd;
  const Correlation& c = request_.largest;
  const int64_t side =
      int64_t{shape.Side(model_.family())} * shape.outputs * shape.taps();
  return Wide{work_.items} * work_.steps * side * side *
             shape.StepChannels(model_.family()) >
         Wide{2} * kernels::Volume(c.rows) * c.columns * kernels::Volume(c.k);
}

int64_t WinogradCost::With(int32_t n_groups, int32_t slices) const {
  const Family family = model_.family();
  const WinogradShape& shape = kernel_.winograd;
  const int64_t each = DivideRoundingUp(items_, n_groups);
  const int64_t area = int64_t{shape.Side(family)} * shape.Side(family);
  Wide launch = model_.Launch(
      {.residency = Residency::Of(model_.architecture(), kernel_,
                                  WinogradRegisters(family, shape)),
       .workgroups = Wide{std::min<int64_t>(n_groups, items_)} *
                     request_.shape.groups * slices,
       // Nothing hides the first loads of an item.
       .steps = Wide{each} * (DivideRoundingUp(work_.steps, slices) + 1),
       .step_clocks = WinogradStep(family, kernel_, work_.channel_loop)
                          .Clocks(family, shape.multiplied()),
       .other_clocks = Wide{each} * ((shape.Threads(family) * kToLocateOutputs +
                                      area * kToStoreTile) /
                                     kVectorLanes)});
  // From CDNA 3 on, even MIOpen's assembly reaches only 0.8 of the direct sum's
  // peak in 16 bits. A narrow win there is more likely the model's error.
  const bool is_doubtful =
      request_.shape.type != DataType::kFp32 &&
      (family == Family::kCdna3 || family == Family::kCdna4);
  if (is_doubtful) launch *= 2;
  if (slices > 1) {
    launch += model_.Reduction(Wide{items_} * request_.shape.groups * slices *
                                   area * shape.outputs * shape.outputs,
                               slices);
  }
  return model_.Total(launch *
                      DivideRoundingUp(request_.phases, gpu::kMaxJobs));
}

}  // namespace kiln::internal

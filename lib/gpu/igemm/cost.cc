#include "lib/gpu/igemm/cost.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <utility>

#include "kernels/correlation.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kernels/gpu/kernels.h"
#include "kiln/data_type.h"
#include "kiln/internal/shape.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/igemm/mapping.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {
namespace {

using gpu::Family;
using gpu::IgemmShape;
using gpu::Load;
using kernels::DivideRoundingUp;

// A lane's instructions.
constexpr int64_t kPerStep = 40;
constexpr int64_t kPerChannelLoop = 50;
constexpr int64_t kToMoveElement = 3;
constexpr int64_t kToMoveChunk = 3;
constexpr int64_t kToTranspose = 4;  // For each load of the cell.
constexpr int64_t kToShift = 45;
constexpr int64_t kToConvertChunk = 44;  // From fp16 to bf16.
constexpr int64_t kToLocateElement = 4;
constexpr int64_t kToLocateChunk = 10;
constexpr int64_t kPerBorder = 3;
constexpr int64_t kOutsideTheLoop = 400;
constexpr int64_t kToStoreSum = 8;

// All of an instance's cost that no problem can change, on one architecture.
// The compiler works these out, since a plan looks at dozens of them.
struct InstanceCost {
  // Clocks of a step.
  int32_t multiply;
  int32_t lds;
  int32_t cache;
  int32_t lds_per_channel_loop;  // Clocks to read the K tables.
  int32_t other_clocks;          // Of a workgroup, outside its steps.

  // Instructions of all lanes together: in each step; once in each channel
  // loop; and in each step if an input's chunks are shifted.
  int32_t per_step;
  int32_t per_channel_loop;
  int32_t to_shift_a;
  int32_t to_shift_b;

  // Of a step with no shifts, in an endless channel loop.
  int32_t least_step_clocks;
  Residency residency;
};

// The loads that each thread makes of an input in a step. In fp16, 128 lines
// are 512 chunks, so each of 256 threads makes 2 wide loads or 16 gathers. A
// narrow tile leaves some threads with no cell (loader.h) to load. They are
// charged for one all the same, since their loads are only masked.
constexpr int64_t ThreadLoads(DataType type, const gpu::InputShape& input,
                              int64_t threads) {
  const int64_t chunks = int64_t{input.tile.lines} * input.tile.chunks;
  const int64_t loads =
      input.load == Load::kGather ? chunks * gpu::ChunkElements(type) : chunks;
  return std::max<int64_t>(loads / threads, gpu::CellLoads(type, input.load));
}

// Adds the loading of A or B, and returns the instructions that shift it.
constexpr int32_t AddInput(DataType type, const gpu::InputShape& input,
                           int64_t threads, InstanceCost& cost) {
  const int64_t chunks = int64_t{input.tile.lines} * input.tile.chunks;
  const int64_t loads = threads * ThreadLoads(type, input, threads);
  const int64_t to_test = kPerBorder * input.borders;
  cost.lds += static_cast<int32_t>(chunks * gpu::kChunkBytes);
  // Each load of a cell has its own entry in the K table.
  cost.lds_per_channel_loop += static_cast<int32_t>(
      threads * gpu::CellLoads(type, input.load) * 4 * input.table.words);
  if (input.load == Load::kGather) {
    cost.cache += static_cast<int32_t>(chunks * gpu::ChunkElements(type) /
                                       kGatheredElements);
    cost.per_step += static_cast<int32_t>(
        loads * (kToMoveElement + kToLocateElement + to_test));
    return 0;
  }
  const int64_t to_transpose =
      input.load == Load::kOuter
          ? kToTranspose * gpu::CellLoads(type, input.load)
          : 0;
  cost.cache +=
      static_cast<int32_t>(chunks * gpu::kChunkBytes / kCacheBytesPerClock);
  cost.per_step += static_cast<int32_t>(loads * (kToMoveChunk + to_transpose));
  const int64_t to_locate =
      input.MovesChunks() ? kToLocateChunk : kToLocateElement;
  cost.per_channel_loop += static_cast<int32_t>(loads * (to_locate + to_test));
  return static_cast<int32_t>(loads * kToShift);
}

constexpr InstanceCost CostOf(const gpu::Architecture& architecture,
                              const gpu::Kernel& kernel) {
  const Family family = architecture.family;
  const IgemmShape& shape = kernel.shape;
  const int64_t threads = shape.Threads(family);
  const int64_t area = int64_t{shape.rows} * shape.columns;
  // Each wave reads its rows of A and its columns of B from LDS.
  const int64_t fragment_chunks = FragmentCopies(family, shape.type) *
                                  shape.StepChunks(family) *
                                  (shape.rows * shape.WaveColumns(family) +
                                   shape.columns * shape.WaveRows(family));
  InstanceCost cost = {};
  cost.multiply = static_cast<int32_t>(
      MultiplyClocks(family, shape.type, area * shape.StepElements(family),
                     PairedPercent(kernel)));
  cost.lds = static_cast<int32_t>(fragment_chunks * gpu::kChunkBytes);
  cost.per_step = static_cast<int32_t>(
      threads * kPerStep +
      fragment_chunks * PerFragmentChunk(family, shape.type));
  cost.per_channel_loop = static_cast<int32_t>(threads * kPerChannelLoop);
  cost.to_shift_a = AddInput(shape.type, shape.A(family), threads, cost);
  cost.to_shift_b = AddInput(shape.type, shape.B(family), threads, cost);
  // So far these two are in bytes.
  cost.lds /= LdsBytesPerClock(family, shape);
  cost.lds_per_channel_loop /= LdsBytesPerClock(family, shape);
  cost.other_clocks = static_cast<int32_t>(
      (kOutsideTheLoop * threads + kToStoreSum * area) / kVectorLanes);
  cost.least_step_clocks =
      static_cast<int32_t>(StepWork{cost.multiply, cost.per_step / kVectorLanes,
                                    cost.lds, cost.cache}
                               .Clocks(family, shape.type));
  cost.residency =
      Residency::Of(architecture, kernel, IgemmRegisters(family, shape));
  return cost;
}

using InstanceCosts = std::array<InstanceCost, gpu::kKernelCount>;

// A constant for each architecture, since compilers limit the work of one.
template <size_t kArchitecture>
constexpr InstanceCosts kInstanceCosts = [] {
  InstanceCosts costs = {};
  for (size_t i = 0; i < gpu::kKernelCount; ++i) {
    if (gpu::kKernels[i].kind != gpu::Kernel::Kind::kIgemm) continue;
    costs[i] = CostOf(gpu::kArchitectures[kArchitecture], gpu::kKernels[i]);
  }
  return costs;
}();

constexpr std::array kCosts =
    []<size_t... kArchitecture>(std::index_sequence<kArchitecture...>) {
      return std::array{kInstanceCosts<kArchitecture>...};
    }(std::make_index_sequence<std::size(gpu::kArchitectures)>());

const InstanceCost& LookUp(const CostModel& model, const gpu::Kernel& kernel) {
  return kCosts[&model.architecture() - gpu::kArchitectures]
               [&kernel - gpu::kKernels];
}

}  // namespace

StepWork IgemmStep(const CostModel& model, const gpu::Kernel& kernel,
                   const IgemmLayout& layout) {
  const InstanceCost& cost = LookUp(model, kernel);
  const auto share = [&](int64_t once) {
    return layout.channel_loop == 1 ? once : once / layout.channel_loop;
  };
  const int64_t chunks = int64_t{kernel.shape.rows + kernel.shape.columns} *
                         kernel.shape.StepChunks(model.family());
  const int64_t instructions =
      cost.per_step + share(cost.per_channel_loop) +
      (model.fp16_as_bf16() ? chunks * kToConvertChunk : 0) +
      (layout.shifts_a ? cost.to_shift_a : 0) +
      (layout.shifts_b ? cost.to_shift_b : 0);
  return {cost.multiply, instructions / kVectorLanes,
          cost.lds + share(cost.lds_per_channel_loop), cost.cache};
}

MeanPhase::MeanPhase(const Request& request) {
  if (request.phases == 1) return;
  const kernels::Correlation& c = request.largest;
  const Spatial& filter = request.shape.filter;
  // Each tap belongs to one phase at most.
  const Wide taps = Wide{filter[0]} * filter[1] * filter[2];
  const Wide most =
      Wide{request.phases} * (kernels::Volume(c.k) / c.k[kernels::kKAxis]);
  share_ = static_cast<int64_t>((std::min(taps, most) << kShareBits) / most);
}

IgemmBounds::IgemmBounds(const CostModel& model, const Request& request)
    : model_(model),
      type_(request.shape.type),
      rows_(kernels::Volume(request.largest.rows)),
      columns_(request.largest.columns),
      chunks_(
          Wide{request.shape.groups} * request.phases *
          MeanPhase(request).Steps(DivideRoundingUp(
              kernels::Volume(request.largest.k), gpu::ChunkElements(type_)))) {
}

Wide IgemmBounds::Chunks(int tile_rows, int tile_columns) const {
  return chunks_ * DivideRoundingUp(rows_, tile_rows) *
         DivideRoundingUp(columns_, tile_columns);
}

int64_t IgemmBounds::WithEither(const gpu::Kernel& one,
                                const gpu::Kernel& other) const {
  const auto step_chunks =
      static_cast<unsigned>(one.shape.StepChunks(model_.family()));
  return model_.LeastTotal(
      Chunks(one.shape.rows, one.shape.columns) *
          std::min(LookUp(model_, one).least_step_clocks,
                   LookUp(model_, other).least_step_clocks) >>
      std::countr_zero(step_chunks));
}

// Every tile is made of squares of this side, and must at least multiply them.
int64_t IgemmBounds::WithAny() const {
  constexpr int kSide = 16;
  return ToMultiply(Chunks(kSide, kSide) * kSide * kSide);
}

int64_t IgemmBounds::WithNoRoundUp() const { return ToMultiply(Chunks(1, 1)); }

int64_t IgemmBounds::ToMultiply(Wide chunks) const {
  // Enough at a time that their clocks hardly round down.
  constexpr int kBatchBits = 12;
  return model_.LeastTotal(
      (chunks >> kBatchBits) *
      MultiplyClocks(model_.family(), type_,
                     int64_t{gpu::ChunkElements(type_)} << kBatchBits,
                     kPairedMostly));
}

IgemmCost::IgemmCost(const CostModel& model, const gpu::Kernel& kernel,
                     const IgemmMapping& mapping, MeanPhase mean_phase)
    : model_(model),
      mapping_(mapping),
      mean_phase_(mean_phase),
      residency_(LookUp(model, kernel).residency),
      step_clocks_(IgemmStep(model, kernel, mapping)
                       .Clocks(model.family(), kernel.shape.type)),
      other_clocks_(LookUp(model, kernel).other_clocks) {}

int64_t IgemmCost::WithSlices(int32_t slices) const {
  const int64_t launches =
      DivideRoundingUp(mapping_.JobsOfSlab(), gpu::kMaxJobs);
  const int64_t jobs = launches == 1
                           ? mapping_.JobsOfSlab()
                           : DivideRoundingUp(mapping_.JobsOfSlab(), launches);
  const int64_t workgroups = jobs * mapping_.tiles * slices;
  const int64_t steps =
      slices == 1 ? mapping_.steps : DivideRoundingUp(mapping_.steps, slices);
  Wide each = model_.Launch(
      {.residency = residency_,
       .workgroups = workgroups,
       .steps = Wide{mapping_.segments} * steps,
       .mean_steps = Wide{mapping_.segments} * mean_phase_.Steps(steps),
       .step_clocks = step_clocks_,
       .other_clocks = other_clocks_,
       .barriers = 3 - mapping_.kernel.Buffers(model_.family())});
  if (slices > 1) {
    each += model_.Reduction(
        Wide{workgroups} * mapping_.kernel.rows * mapping_.kernel.columns,
        slices);
  }
  return model_.Total(each * launches * mapping_.slabs());
}

}  // namespace kiln::internal

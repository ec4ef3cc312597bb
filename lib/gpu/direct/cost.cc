#include "lib/gpu/direct/cost.h"

#include <algorithm>
#include <array>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/gpu/direct/arguments.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/kernels.h"
#include "kiln/data_type.h"
#include "kiln/internal/shape.h"
#include "lib/core/lowering.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/cost_model.h"
#include "lib/gpu/direct/blocks.h"
#include "lib/gpu/index_layout.h"

namespace kiln::internal {
namespace {

using gpu::kChannel;
using gpu::kDirectThreads;
using gpu::kGroup;
using kernels::DivideRoundingUp;

// A lane's instructions.
constexpr int64_t kPerRound = 400;
constexpr int64_t kToCopyChunk = 70;
constexpr int64_t kPerK = 10;
constexpr int64_t kToStoreChunk = 120;

// Of the cache, for a block. Each contiguous range takes whole sectors.
int64_t CacheClocks(const DirectBlocks& blocks, const PerCoordinate& sizes,
                    const PerCoordinate& strides) {
  constexpr int64_t kSectorBytes = 64;
  const int64_t size = gpu::kChunkBytes / blocks.chunk;
  const int64_t elements = Chunks(sizes) * blocks.chunk;
  const int64_t contiguous =
      HasChannelsFastest(strides)
          ? sizes[kChannel] * sizes[kGroup] * gpu::kChunkBytes
          : sizes[3] * size;
  const int64_t bytes =
      elements * size / contiguous * (contiguous + kSectorBytes / 2);
  return std::max(bytes / kCacheBytesPerClock,
                  strides[kGroup] == 1 ? 0 : elements / kGatheredElements);
}

// Instructions for a chunk that is read from LDS. The multiply takes fp32 and
// fp16 as they are; any other type is widened first, an element at a time.
int64_t PerRead(DataType type) {
  const bool is_native = type == DataType::kFp32 || type == DataType::kFp16;
  return 2 + (is_native ? 0 : gpu::ChunkElements(type));
}

}  // namespace

int64_t BusyLanes(gpu::Family family, const DirectBlocks& blocks) {
  return kernels::RoundUp(blocks.k_groups * blocks.k_group_size(),
                          gpu::WaveSize(family));
}

StepWork DirectRound(gpu::Family family, const DirectBlocks& blocks) {
  const Shape& shape = blocks.shape;
  const int64_t phases = std::min<int64_t>(PhaseCount(shape), gpu::kMaxPhases);
  const std::array<PerCoordinate, 3> strides = StridesOf(shape, blocks.largest);
  const int64_t copied = Chunks(blocks.a) + phases * Chunks(blocks.b);
  const int64_t turns = phases * BusyLanes(family, blocks) *
                        DivideRoundingUp(Places(blocks.b), blocks.k_groups);
  const int64_t reads = turns * (blocks.thread_rows + 1);
  return {
      .multiply = turns * blocks.thread_rows * blocks.chunk / kVectorLanes,
      .vector = (phases * kDirectThreads * kPerRound + copied * kToCopyChunk +
                 turns * kPerK + reads * PerRead(shape.type)) /
                kVectorLanes,
      .lds = (copied + reads) * gpu::kChunkBytes / kLdsBytesPerClock,
      .cache = CacheClocks(blocks, blocks.a, strides[0]) +
               phases * CacheClocks(blocks, blocks.b, strides[1])};
}

int64_t DirectCost(const CostModel& model, const DirectBlocks& blocks,
                   int64_t slices) {
  const Shape& shape = blocks.shape;
  const gpu::Family family = model.family();
  const int64_t all_phases = PhaseCount(shape);
  const int64_t phases = std::min<int64_t>(all_phases, gpu::kMaxPhases);
  const Wide workgroups =
      blocks.TilesPerLeadingBlock() * blocks.LeadingBlocks() * slices;
  const int64_t pack_chunks =
      gpu::OutputSizeOf(shape.type) / gpu::SizeOf(shape.type);
  const int64_t stores =
      pack_chunks *
      (BusyLanes(family, blocks) * blocks.thread_rows * kToStoreChunk /
           kVectorLanes +
       CacheClocks(blocks, blocks.c, StridesOf(shape, blocks.largest)[2]));
  const gpu::Kernel& kernel =
      gpu::FindKernel(shape.type, gpu::Kernel::Kind::kDirect);
  Wide launch = model.Launch(
      {.residency = Residency::Of(model.architecture(), kernel,
                                  DirectRegisters(shape.type)),
       .workgroups = workgroups,
       .steps = (blocks.Rounds() - 1) / slices + 1,
       .step_clocks =
           DirectRound(family, blocks).Clocks(family, DataType::kFp32),
       .other_clocks = Wide{phases} * stores});
  if (slices > 1) {
    launch += model.Reduction(workgroups * blocks.SliceWords(), slices);
  }
  return model.Total(launch * DivideRoundingUp(all_phases, phases));
}

// Whatever the blocks, a lane multiplies a chunk for each pack, row, column and
// K. At best, four rows share a turn of its loop and a read of B.
int64_t LeastDirectCost(const CostModel& model, const Request& request) {
  const kernels::Correlation& c = request.largest;
  const DataType type = request.shape.type;
  const int64_t chunk = gpu::ChunkElements(type);
  const Wide chunks = Wide{DivideRoundingUp(request.shape.groups, chunk)} *
                      c.columns * request.phases * kernels::Volume(c.rows) *
                      kernels::Volume(c.k);
  constexpr int64_t kRows = gpu::kMaxThreadRows;
  const int64_t per_turn = kRows * chunk + kPerK + (kRows + 1) * PerRead(type);
  return model.LeastTotal(chunks * per_turn / (Wide{kRows} * kVectorLanes));
}

}  // namespace kiln::internal

#include "lib/gpu/igemm/cost.h"

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/igemm/arguments.h"
#include "kernels/gpu/igemm/shape.h"
#include "kiln/internal/shape.h"
#include "kiln/target.h"
#include "lib/core/access.h"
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
constexpr int64_t kPerFragmentChunk = 2;
constexpr int64_t kToMoveElement = 3;
constexpr int64_t kToMoveChunk = 3;
constexpr int64_t kToTranspose = 8;
constexpr int64_t kToShift = 45;
constexpr int64_t kToLocateElement = 4;
constexpr int64_t kToLocateChunk = 10;
constexpr int64_t kPerBorder = 3;
constexpr int64_t kOtherRegisters = 88;

struct InputWork {
  int64_t lines;
  Load load;
  int64_t borders;
  bool shifts;
};

// Returns the lanes' instructions.
int64_t AddInput(DataType type, const InputWork& input, int64_t channel_loop,
                 StepWork& work) {
  const int64_t chunks = input.lines * gpu::kStepChunks;
  const int64_t elements = input.lines * gpu::StepElements(type);
  const int64_t borders = kPerBorder * input.borders;
  work.lds += chunks * gpu::kChunkBytes / kLdsBytesPerClock;
  if (input.load == Load::kGather) {
    work.cache += elements / kGatheredElements;
    return elements * (kToMoveElement + kToLocateElement + borders);
  }
  work.cache += chunks * gpu::kChunkBytes / kCacheBytesPerClock;
  return chunks * (kToMoveChunk + (input.shifts ? kToShift : 0) +
                   (input.load == Load::kOuter ? kToTranspose : 0)) +
         chunks * (kToLocateChunk + borders) / channel_loop;
}

}  // namespace

StepWork IgemmStep(Family family, const IgemmMapping& mapping) {
  const IgemmShape& kernel = mapping.shape;
  const int64_t channel_loop = mapping.ChannelLoopSteps();
  const int64_t threads = kernel.Threads(family);
  const int64_t fragment_chunks = FragmentCopies(family, kernel.type) *
                                  gpu::kStepChunks *
                                  (kernel.rows * kernel.WaveColumns(family) +
                                   kernel.columns * kernel.WaveRows(family));
  StepWork work = {
      .multiply = int64_t{kernel.rows} * kernel.columns *
                  gpu::StepElements(kernel.type) /
                  MultiplyAdds(family, kernel.type),
      .lds = fragment_chunks * gpu::kChunkBytes / kLdsBytesPerClock};
  const int64_t instructions =
      threads * kPerStep + threads * kPerChannelLoop / channel_loop +
      fragment_chunks * kPerFragmentChunk +
      AddInput(
          kernel.type,
          {kernel.rows, kernel.a_load, 3, mapping.Shifts(mapping.a_contiguous)},
          channel_loop, work) +
      AddInput(kernel.type,
               {kernel.columns, kernel.b_load, 0,
                mapping.Shifts(mapping.b_contiguous)},
               channel_loop, work);
  work.vector = instructions / kVectorLanes;
  return work;
}

int64_t IgemmNanoseconds(const Shape& shape, const Target& target,
                         const IgemmMapping& mapping, int32_t slices) {
  const Family family = Access::GpuOf(target).family;
  const IgemmShape& kernel = mapping.shape;
  const int64_t area = int64_t{kernel.rows} * kernel.columns;
  const int64_t threads = kernel.Threads(family);
  const int64_t launches = DivideRoundingUp(mapping.jobs, gpu::kMaxJobs);
  const int64_t workgroups =
      DivideRoundingUp(mapping.jobs, launches) * mapping.tiles * slices;
  Wide launch = LaunchNanoseconds(
      target,
      {.kernel = *mapping.kernel,
       .registers = area / threads + kOtherRegisters,
       .workgroups = workgroups,
       .steps =
           Wide{mapping.segments} * DivideRoundingUp(mapping.steps, slices),
       .step_clocks = IgemmStep(family, mapping).Clocks(family, kernel.type),
       .other_clocks = (400 * threads + 8 * area) / kVectorLanes});
  if (slices > 1) {
    launch += ReductionNanoseconds(target, Wide{workgroups} * area, slices);
  }
  return WithMemory(shape, target, launches * launch);
}

}  // namespace kiln::internal

// The modelled time of the GPU's Winograd.

#ifndef KILN_LIB_GPU_WINOGRAD_COST_H_
#define KILN_LIB_GPU_WINOGRAD_COST_H_

#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/kernels.h"
#include "kernels/gpu/winograd/shape.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/cost_model.h"

namespace kiln::internal {

// A lane's registers: its accumulators, and the rest.
int64_t WinogradRegisters(gpu::Family family, const gpu::WinogradShape& shape);

// A step of the main loop, in a channel loop of so many.
StepWork WinogradStep(gpu::Family family, const gpu::Kernel& kernel,
                      int64_t channel_loop);

// The work items of one group's Correlation, and their steps.
struct WinogradWork {
  WinogradWork(gpu::Family family, const gpu::WinogradShape& shape,
               const kernels::Correlation& c);

  int64_t items = 0;
  int64_t steps = 0;  // Of an item.
  int64_t channel_loop = 0;
};

// A lower bound on the cost: as if strides and dilations wasted nothing, and
// the channel loop never ended.
int64_t LeastWinogradCost(const CostModel& model, const Request& request,
                          const gpu::Kernel& kernel);

// The cost of one instance, for any n_groups and split. It refers to its
// arguments.
class WinogradCost {
 public:
  WinogradCost(const CostModel& model, const Request& request,
               const gpu::Kernel& kernel);

  // Of one group, in one launch.
  int64_t items() const { return items_; }
  int64_t steps() const { return work_.steps; }

  // Whether over half of the products only fill up items, pieces and steps.
  bool IsMostlyRoundUp() const;

  int64_t With(int32_t n_groups, int32_t slices) const;

 private:
  const CostModel& model_;
  const Request& request_;
  const gpu::Kernel& kernel_;
  const WinogradWork work_;
  const int64_t items_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_WINOGRAD_COST_H_

#ifndef KILN_LIB_GPU_GPU_SOLVER_H_
#define KILN_LIB_GPU_GPU_SOLVER_H_

#include <array>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "kernels/check.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/kernels.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/plan.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/core/empty_tensors.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/cost_model.h"

namespace kiln::internal {

struct Launch {
  const gpu::Kernel* kernel;  // One of gpu::kKernels.
  std::array<uint32_t, 3> grid;
  const void* arguments;  // Valid only while the launch is being visited.
};

using LaunchVisitor = absl::FunctionRef<absl::Status(const Launch&)>;

// Every solver whose back end is Backend::kGpu is one of these. It makes no HIP
// call, so any build can plan for a GPU.
class GpuSolver : public Solver {
 public:
  // Visits a run's launches in order, up to the first error. Requires a
  // configuration that passes the limits.
  virtual absl::Status ForEachLaunch(const Request& request,
                                     const Config& config,
                                     const Arguments& arguments,
                                     LaunchVisitor visit) const = 0;

  // The bytes of the weights as the GEMM reads them, or 0 if it reads the
  // caller's own.
  virtual int64_t PreparedSize(const Request& /*request*/,
                               const Config& /*config*/) const {
    return 0;
  }
  // Visits the launches that write those to the address `prepared`. Requires a
  // size that is not 0.
  virtual absl::Status ForEachPreparingLaunch(const Request& /*request*/,
                                              const Config& /*config*/,
                                              const void* /*w*/,
                                              uint64_t /*prepared*/,
                                              LaunchVisitor /*visit*/) const {
    return absl::InternalError("the solver reads raw weights");
  }

  // What the cost model takes a step of the main loop to be, for the report
  // that holds it against the code objects.
  struct Loop {
    StepWork step;
    int64_t registers;         // Of a lane.
    int64_t channel_loop = 1;  // The steps that share their offsets.
    bool shifts_a = false;
    bool shifts_b = false;
  };
  virtual Loop MainLoop(const Request& request, const Config& config) const = 0;

 protected:
  using Solver::Solver;
  ~GpuSolver() = default;
};

// What a plan's solver needs to launch it. It refers to `plan`.
inline Request RequestOf(const Plan& plan) {
  return {.shape = Access::ShapeOf(plan.problem()),
          .target = plan.target(),
          .fp16_as_bf16 = Access::ChoiceOf(plan).fp16_as_bf16};
}

// Requires a plan for a GPU, as do the next two.
inline const GpuSolver& GpuSolverOf(const Plan& plan) {
  KILN_DCHECK(plan.target().is_gpu());
  return static_cast<const GpuSolver&>(*Access::ChoiceOf(plan).solver);
}

inline int64_t PreparedSizeOnGpu(const Plan& plan) {
  if (HasEmptyTensor(plan.problem())) return 0;
  return GpuSolverOf(plan).PreparedSize(RequestOf(plan),
                                        Access::ChoiceOf(plan).config);
}

inline absl::Status ForEachLaunch(const Plan& plan, const Arguments& arguments,
                                  LaunchVisitor visit) {
  if (WritesNothing(plan.problem())) return absl::OkStatus();
  return GpuSolverOf(plan).ForEachLaunch(
      RequestOf(plan), Access::ChoiceOf(plan).config, arguments, visit);
}

inline gpu::ZeroPoint ZeroPointOf(const Shape& shape) {
  return {.flip = shape.a_is_unsigned ? 0x80808080 : 0,
          .word = static_cast<uint8_t>(shape.zero_point) * 0x01010101U,
          .value = shape.signed_zero_point()};
}

// The workspace may have any alignment; the slices start at a cache line.
inline constexpr int64_t kWorkspaceAlignment = 128;
inline uint64_t AlignedWorkspace(const Arguments& arguments) {
  const auto address = reinterpret_cast<uintptr_t>(arguments.workspace);
  return (address + kWorkspaceAlignment - 1) / kWorkspaceAlignment *
         kWorkspaceAlignment;
}

}  // namespace kiln::internal

#endif  // KILN_LIB_GPU_GPU_SOLVER_H_

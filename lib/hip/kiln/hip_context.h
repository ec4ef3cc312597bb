#ifndef KILN_HIP_CONTEXT_H_
#define KILN_HIP_CONTEXT_H_

#include <cstddef>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/operation.h"
#include "kiln/plan.h"
#include "kiln/target.h"

// hipStream_t is a pointer to this.
struct ihipStream_t;  // NOLINT(readability-identifier-naming)

namespace kiln {
namespace internal {
class HipDevice;
}  // namespace internal

// Runs plans and operations on one AMD GPU. Making it loads all of that GPU's
// kernels, so make one and keep it; afterwards Kiln causes no file access. Any
// number of threads may share it.
class HipContext {
 public:
  // For the calling thread's current HIP device. With no GPU, or one that this
  // build has no kernels for, gives kFailedPrecondition and lists what it has.
  static absl::StatusOr<HipContext> Create();

  // The same for a device of HIP's numbering. The current one stays current.
  static absl::StatusOr<HipContext> Create(int device);

  HipContext(HipContext&&) noexcept;
  HipContext& operator=(HipContext&&) noexcept;
  // Unloads the kernels. Runs must have finished, and no graph that captured
  // one may be launched again.
  ~HipContext();

  // What to plan for. A plan for another CU count runs too.
  const Target& target() const { return target_; }

  // Enqueues the plan's kernels on `stream`, which must be this device's, and
  // does nothing else: it neither allocates nor waits. The buffers and the
  // workspace are device memory, and stay in use until those kernels finish.
  // The output is untouched after any error but HIP's own.
  absl::Status Run(const Plan& plan, const Buffers& buffers,
                   const Workspace& workspace = {},
                   ihipStream_t* stream = nullptr) const;

  // The same for an operation. It needs no workspace, but with one of
  // kOperationWorkspace bytes, long sums of few channels are far faster. That
  // must overlap no tensor, and has no effect on the bits.
  absl::Status Run(const Operation& operation, const Workspace& workspace = {},
                   ihipStream_t* stream = nullptr) const;
  static constexpr size_t kOperationWorkspace = size_t{1} << 20;

  // Enqueues the repacking of the weights, so that the runs of a forward or
  // backward-data plan can skip it. `buffer` is device memory of
  // PreparedWeightsSize bytes, aligned to 4 and best to 128.
  //
  // That size is 0 if the plan reads the weights as they are. The result then
  // points to `w`, which must stay. Otherwise it points into `buffer`.
  absl::StatusOr<PreparedWeights> PrepareWeights(
      const Plan& plan, const void* w, void* buffer, size_t size,
      ihipStream_t* stream = nullptr) const;
  static absl::StatusOr<size_t> PreparedWeightsSize(const Plan& plan);

 private:
  explicit HipContext(std::unique_ptr<internal::HipDevice> device);

  Target target_;
  std::unique_ptr<internal::HipDevice> device_;
};

}  // namespace kiln

#endif  // KILN_HIP_CONTEXT_H_

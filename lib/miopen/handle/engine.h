// What runs a handle's work. Each archive links one: cpu_engine.cc or
// hip_engine.cc.

#ifndef KILN_LIB_MIOPEN_HANDLE_ENGINE_H_
#define KILN_LIB_MIOPEN_HANDLE_ENGINE_H_

#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/ops/pointwise.h"
#include "miopen/miopen.h"

namespace kiln::c_api {

class Engine {
 public:
  using Stream = miopenAcceleratorQueue_t;

  static absl::StatusOr<std::unique_ptr<Engine>> Open();
  virtual ~Engine() = default;

  virtual Target target() const = 0;
  // Says why not, if it cannot run that target's plans.
  virtual absl::Status CheckTarget(const Target& target) const = 0;

  virtual int threads() const = 0;
  virtual absl::Status SetThreads(int threads) = 0;

  virtual absl::Status Run(const Plan& plan, const Buffers& buffers,
                           const Workspace& workspace, Stream stream) = 0;
  virtual absl::Status Run(const internal::Pointwise& pass, Stream stream) = 0;
  virtual absl::Status Run(const internal::ChannelSum& pass, Stream stream) = 0;

  // Waits for what `work` starts, and returns its milliseconds.
  virtual absl::StatusOr<float> Time(
      Stream stream, absl::FunctionRef<absl::Status()> work) = 0;
};

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_HANDLE_ENGINE_H_

#ifndef KILN_LIB_MIOPEN_HANDLE_HANDLE_H_
#define KILN_LIB_MIOPEN_HANDLE_HANDLE_H_

#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/extensions.h"
#include "kiln/fusion.h"
#include "kiln/plan.h"
#include "lib/miopen/convolution/planner.h"
#include "lib/miopen/descriptors/layer.h"
#include "lib/miopen/handle/engine.h"
#include "miopen/miopen.h"

// NOLINTNEXTLINE(readability-identifier-naming): the tag is MIOpen's.
struct miopenHandle {
  explicit miopenHandle(std::unique_ptr<kiln::c_api::Engine> opened)
      : engine(std::move(opened)), planner(engine->target()) {}

  // Every convolution of the C API ends here.
  absl::Status Convolve(const kiln::c_api::Layer& layer, const kiln::Plan& plan,
                        const kiln::Buffers& buffers,
                        const kiln::Workspace& workspace);
  absl::Status Convolve(const kiln::c_api::Layer& layer,
                        const kiln::c_api::Wish& wish,
                        const kiln::Buffers& buffers,
                        const kiln::Workspace& workspace);

  // Takes what Engine::Run does, but for the stream.
  template <typename... Arguments>
  absl::Status Run(const Arguments&... arguments) {
    const auto run = [&] { return engine->Run(arguments..., stream); };
    if (!profiles) return run();
    const absl::StatusOr<float> milliseconds = engine->Time(stream, run);
    kernel_milliseconds = milliseconds.value_or(0);
    return milliseconds.status();
  }

  void Log(const kiln::c_api::Layer& layer, const kiln::Plan& plan,
           const kiln::Fusion& fusion = {}) const;

  const std::unique_ptr<kiln::c_api::Engine> engine;
  kiln::c_api::Planner planner;
  miopenAcceleratorQueue_t stream = nullptr;
  bool profiles = false;
  float kernel_milliseconds = 0;
  miopenTuningPolicy_t tuning_policy = miopenTuningPolicyNone;
  kilnLogCallback_t log = nullptr;
  void* log_context = nullptr;
};

namespace kiln::c_api {

// MIOpen wants a pointer wherever there is a size.
absl::Status CheckWorkspace(const Workspace& workspace);

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_HANDLE_HANDLE_H_

// A handle: a back end, a planner, and the settings that MIOpen keeps with
// them.

#ifndef KILN_LIB_MIOPEN_HANDLE_HANDLE_H_
#define KILN_LIB_MIOPEN_HANDLE_HANDLE_H_

#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/extensions.h"
#include "kiln/fusion.h"
#include "kiln/plan.h"
#include "kiln/thread_pool.h"
#include "lib/client/backend.h"
#include "lib/client/planner.h"
#include "lib/miopen/descriptors/layer.h"
#include "miopen/miopen.h"

// NOLINTNEXTLINE(readability-identifier-naming): the tag is MIOpen's.
struct miopenHandle {
  explicit miopenHandle(std::unique_ptr<kiln::client::Backend> opened)
      : backend(std::move(opened)), planner(backend->target()) {}

  // These ask the planner, with the layer's words as the key. So descriptors
  // are checked against each other only when the planner does not know them.
  absl::StatusOr<kiln::client::Ranking> Rank(
      const kiln::c_api::Layer& layer,
      uint64_t workspace_limit = kiln::client::kAnyWorkspace);
  absl::StatusOr<kiln::Plan> Choose(const kiln::c_api::Layer& layer,
                                    const kiln::client::PlanQuery& query);

  // Every convolution of the C API is logged and run by one of these.
  absl::Status Convolve(const kiln::c_api::Layer& layer, const kiln::Plan& plan,
                        const kiln::Buffers& buffers,
                        const kiln::Workspace& workspace,
                        const kiln::Fusion& fusion = {});
  absl::Status Convolve(const kiln::c_api::Layer& layer,
                        const kiln::client::PlanQuery& query,
                        const kiln::Buffers& buffers,
                        const kiln::Workspace& workspace,
                        const kiln::Fusion& fusion = {});

  // Calls Backend::Run with these arguments and the handle's stream, and times
  // it if profiling is on.
  template <typename... Arguments>
  absl::Status Run(const Arguments&... arguments) {
    const auto run = [&] { return backend->Run(arguments..., stream); };
    if (!profiles) return run();
    const absl::StatusOr<float> milliseconds = backend->Time(stream, run);
    kernel_milliseconds = milliseconds.value_or(0);
    return milliseconds.status();
  }

  // Calls the log callback, if there is one. `plan` must be for `layer`.
  void Log(const kiln::c_api::Layer& layer, const kiln::Plan& plan,
           const kiln::Fusion& fusion = {}) const;

  std::unique_ptr<kiln::ThreadPool> lent_pool;  // It outlives the back end.
  const std::unique_ptr<kiln::client::Backend> backend;
  kiln::client::Planner planner;
  miopenAcceleratorQueue_t stream = nullptr;
  bool profiles = false;
  float kernel_milliseconds = 0;
  miopenTuningPolicy_t tuning_policy = miopenTuningPolicyNone;
  kilnLogCallback_t log = nullptr;
  void* log_context = nullptr;
};

namespace kiln::c_api {

// The back end of a new handle. A program links one of the two definitions, in
// on_cpu.cc and on_hip.cc. `threads` is as for Backend::SetThreads.
absl::StatusOr<std::unique_ptr<client::Backend>> OpenBackend(int threads);

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_HANDLE_HANDLE_H_

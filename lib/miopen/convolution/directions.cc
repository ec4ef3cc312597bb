#include "lib/miopen/convolution/directions.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/fusion.h"
#include "kiln/plan.h"
#include "lib/client/solutions.h"
#include "lib/miopen/descriptors/layer.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "miopen/miopen.h"

namespace kiln::c_api {

absl::Status GetWorkspaceSize(miopenHandle& handle, const Layer& layer,
                              size_t& bytes) {
  const auto solutions = handle.Rank(layer);
  if (!solutions.ok()) return solutions.status();
  for (const client::Solution& solution : *solutions) {
    bytes = std::max(bytes, solution.plan.workspace_size());
  }
  return absl::OkStatus();
}

absl::Status Find(miopenHandle& handle, const Layer& layer,
                  const Workspace& workspace, int capacity, int& count,
                  miopenConvAlgoPerf_t* results) {
  count = 0;
  KILN_RETURN_IF_ERROR(
      CheckBetween("capacity", capacity, 1, std::numeric_limits<int>::max()));
  const auto solutions = handle.Rank(layer, workspace.size);
  if (!solutions.ok()) return solutions.status();
  handle.Log(layer, solutions->front().plan);
  for (const client::Solution& solution : *solutions) {
    // The three directions' algorithms have the same numbers.
    const auto algorithm = static_cast<miopenConvFwdAlgorithm_t>(
        client::AlgorithmOf(solution.plan));
    const auto is_same = [&](const miopenConvAlgoPerf_t& result) {
      return result.fwd_algo == algorithm;
    };
    if (count == capacity || std::any_of(results, results + count, is_same)) {
      continue;
    }
    results[count++] = {{algorithm},
                        client::ModelledMilliseconds(solution.plan),
                        solution.plan.workspace_size()};
  }
  return absl::OkStatus();
}

absl::Status RunAlgorithm(miopenHandle& handle, const Layer& layer,
                          int algorithm, const Buffers& buffers,
                          const Fusion& blend, const Workspace& workspace) {
  KILN_RETURN_IF_ERROR(CheckBetween("algorithm", algorithm, 0,
                                    miopenConvolutionAlgoImplicitGEMM));
  return handle.Convolve(
      layer, {.algorithm = algorithm, .workspace_limit = workspace.size},
      buffers, workspace, blend);
}

absl::Status GetSolutions(miopenHandle& handle, const Layer& layer,
                          size_t capacity, size_t* count,
                          miopenConvSolution_t* solutions) {
  if (count != nullptr) *count = 0;
  const auto ranked = handle.Rank(layer);
  if (!ranked.ok()) return ranked.status();
  const size_t listed = std::min(capacity, ranked->size());
  if (count != nullptr) *count = listed;
  for (size_t i = 0; solutions != nullptr && i < listed; ++i) {
    const client::Solution& solution = (*ranked)[i];
    solutions[i] = {
        client::ModelledMilliseconds(solution.plan),
        solution.plan.workspace_size(), solution.id,
        static_cast<miopenConvAlgorithm_t>(client::AlgorithmOf(solution.plan))};
  }
  return absl::OkStatus();
}

absl::Status GetSolutionWorkspaceSize(miopenHandle& handle, const Layer& layer,
                                      uint64_t id, size_t* bytes) {
  const absl::StatusOr<Plan> plan = handle.Choose(layer, {.id = id});
  if (plan.ok() && bytes != nullptr) *bytes = plan->workspace_size();
  return plan.status();
}

}  // namespace kiln::c_api

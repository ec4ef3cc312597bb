// Find 2.0: problems, options and solutions.

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "lib/client/planner.h"
#include "lib/client/solutions.h"
#include "lib/miopen/convolution/directions.h"
#include "lib/miopen/convolution/saved_solution.h"
#include "lib/miopen/descriptors/descriptors.h"
#include "lib/miopen/descriptors/layer.h"
#include "lib/miopen/handle/call.h"
#include "lib/miopen/handle/handle.h"
#include "miopen/miopen.h"

// NOLINTBEGIN(readability-identifier-naming, misc-use-internal-linkage): the
// tags are MIOpen's.

struct miopenProblem {
  kiln::c_api::Layer layer;
};

struct miopenFindOptions {
  miopenFindResultsOrder_t order = miopenFindResultsOrderByTime;
  uint64_t workspace_limit = kiln::client::kAnyWorkspace;
  uint64_t preallocated = kiln::client::kAnyWorkspace;
};

// NOLINTEND(readability-identifier-naming, misc-use-internal-linkage)

namespace kiln::c_api {
namespace {

// By miopenTensorArgumentId_t, from 1.
constexpr std::array kTensors = {&Layer::x, &Layer::w, &Layer::y};
constexpr std::array kTensorNames = {"x", "w", "y"};

absl::Status CheckId(int id) {
  return CheckBetween("a tensor's id", id, miopenTensorConvolutionX,
                      miopenTensorConvolutionY);
}

absl::Status FindSolutions(miopenHandle& handle, const Layer& layer,
                           const miopenFindOptions& options,
                           std::span<miopenSolution_t> solutions,
                           size_t* count) {
  if (count != nullptr) *count = 0;
  for (size_t i = 0; i < kTensors.size(); ++i) {
    if ((layer.*kTensors[i]).rank == 0) {
      return absl::OutOfRangeError(
          absl::StrCat("the problem has no descriptor for ", kTensorNames[i]));
    }
  }
  auto ranked = handle.Rank(
      layer, std::min(options.workspace_limit, options.preallocated));
  if (!ranked.ok()) return ranked.status();
  handle.Log(layer, ranked->front().plan);
  if (options.order == miopenFindResultsOrderByWorkspaceSize) {
    std::ranges::stable_sort(*ranked, {}, [](const client::Solution& found) {
      return found.plan.workspace_size();
    });
  }
  // None is handed over until all exist, so a failed allocation leaks nothing.
  std::vector<std::unique_ptr<miopenSolution>> made(
      std::min(solutions.size(), ranked->size()));
  for (size_t i = 0; i < made.size(); ++i) {
    made[i] =
        std::make_unique<miopenSolution>(miopenSolution{layer, (*ranked)[i]});
  }
  for (size_t i = 0; i < made.size(); ++i) solutions[i] = made[i].release();
  if (count != nullptr) *count = made.size();
  return absl::OkStatus();
}

absl::Status RunSolution(miopenHandle& handle, const miopenSolution& solution,
                         std::span<const miopenTensorArgument_t> tensors,
                         const Workspace& workspace) {
  std::array<void*, kTensors.size()> data = {};
  for (const auto& [given_id, descriptor, buffer] : tensors) {
    // MIOpen has further ids, for other operations, and passes over them.
    const auto id = std::bit_cast<int>(given_id);
    if (id < miopenTensorConvolutionX || id > miopenTensorConvolutionY) {
      continue;
    }
    const miopenTensorDescriptor& own = solution.layer.*kTensors[id - 1];
    if (descriptor != nullptr && *descriptor != nullptr &&
        !(*descriptor)->IsLike(own)) {
      return BadParameter("tensor ", id, " is not the solution's, which is ",
                          own.LengthsText());
    }
    data[id - 1] = buffer;
  }
  const auto [x, w, y] = data;
  const Direction direction = solution.found.plan.problem().direction();
  return handle.Convolve(solution.layer, solution.found.plan,
                         direction == Direction::kForward
                             ? Buffers::Forward(x, w, y)
                         : direction == Direction::kBackwardData
                             ? Buffers::BackwardData(y, w, x)
                             : Buffers::BackwardWeights(x, y, w),
                         workspace);
}

}  // namespace
}  // namespace kiln::c_api

namespace api = kiln::c_api;

miopenStatus_t miopenCreateConvProblem(miopenProblem_t* problem,
                                       miopenConvolutionDescriptor_t conv,
                                       miopenProblemDirection_t direction) {
  return KILN_CALL(problem, conv).Do([&] {
    // These three have the numbers of kiln::Direction.
    KILN_RETURN_IF_ERROR(api::CheckBetween(
        "direction", direction, 0, miopenProblemDirectionBackwardWeights));
    *problem = new miopenProblem{{direction,
                                  conv->geometry,
                                  {},
                                  {},
                                  {},
                                  conv->fp16_alt_impl(),
                                  conv->int8}};
    return absl::OkStatus();
  });
}

miopenStatus_t miopenDestroyProblem(miopenProblem_t problem) {
  delete problem;
  return miopenStatusSuccess;
}

miopenStatus_t miopenSetProblemTensorDescriptor(
    miopenProblem_t problem, miopenTensorArgumentId_t id,
    miopenTensorDescriptor_t tensor) {
  return KILN_CALL(problem, tensor).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckId(id));
    problem->layer.*api::kTensors[id - 1] = *tensor;
    return absl::OkStatus();
  });
}

miopenStatus_t miopenCreateFindOptions(miopenFindOptions_t* options) {
  return KILN_CALL(options).Do([&] { *options = new miopenFindOptions; });
}

miopenStatus_t miopenDestroyFindOptions(miopenFindOptions_t options) {
  delete options;
  return miopenStatusSuccess;
}

miopenStatus_t miopenSetFindOptionResultsOrder(miopenFindOptions_t options,
                                               miopenFindResultsOrder_t order) {
  return KILN_CALL(options).Do([&] {
    KILN_RETURN_IF_ERROR(api::CheckBetween(
        "order", order, 0, miopenFindResultsOrderByWorkspaceSize));
    options->order = order;
    return absl::OkStatus();
  });
}

miopenStatus_t miopenSetFindOptionWorkspaceLimit(miopenFindOptions_t options,
                                                 size_t bytes) {
  return KILN_CALL(options).Do([&] { options->workspace_limit = bytes; });
}

miopenStatus_t miopenSetFindOptionPreallocatedWorkspace(
    miopenFindOptions_t options, void* buffer, size_t bytes) {
  return KILN_CALL(options).Do(
      [&] { options->preallocated = api::LentWorkspace(buffer, bytes).size; });
}

miopenStatus_t miopenSetFindOptionTuning(miopenFindOptions_t options,
                                         int /*tunes*/) {
  return KILN_CALL(options).Do([] {});
}

miopenStatus_t miopenSetFindOptionPreallocatedTensor(
    miopenFindOptions_t options, miopenTensorArgumentId_t id,
    void* /*buffer*/) {
  return KILN_CALL(options).Do([&] { return api::CheckId(id); });
}

miopenStatus_t miopenSetFindOptionAttachBinaries(miopenFindOptions_t options,
                                                 unsigned /*attaches*/) {
  return KILN_CALL(options).Do([] {});
}

miopenStatus_t miopenFindSolutions(miopenHandle_t handle,
                                   miopenProblem_t problem,
                                   miopenFindOptions_t options,
                                   miopenSolution_t* solutions, size_t* count,
                                   size_t capacity) {
  return KILN_CALL(handle, problem, solutions).Do([&] {
    return api::FindSolutions(
        *handle, problem->layer,
        options != nullptr ? *options : miopenFindOptions(),
        {solutions, capacity}, count);
  });
}

miopenStatus_t miopenRunSolution(miopenHandle_t handle,
                                 miopenSolution_t solution, size_t count,
                                 const miopenTensorArgument_t* tensors,
                                 void* workspace, size_t workspace_size) {
  return KILN_CALL(handle, solution, tensors).Do([&] {
    return api::RunSolution(*handle, *solution, {tensors, count},
                            api::LentWorkspace(workspace, workspace_size));
  });
}

miopenStatus_t miopenDestroySolution(miopenSolution_t solution) {
  delete solution;
  return miopenStatusSuccess;
}

miopenStatus_t miopenGetSolutionWorkspaceSize(miopenSolution_t solution,
                                              size_t* bytes) {
  return KILN_CALL(solution, bytes).Do([&] {
    *bytes = solution->found.plan.workspace_size();
  });
}

miopenStatus_t miopenGetSolutionTime(miopenSolution_t solution,
                                     float* milliseconds) {
  return KILN_CALL(solution, milliseconds).Do([&] {
    *milliseconds = kiln::client::ModelledMilliseconds(solution->found.plan);
  });
}

miopenStatus_t miopenGetSolutionSolverId(miopenSolution_t solution,
                                         uint64_t* solver_id) {
  return KILN_CALL(solution, solver_id).Do([&] {
    *solver_id = solution->found.id;
  });
}

miopenStatus_t miopenGetSolverIdConvAlgorithm(
    uint64_t solver_id, miopenConvAlgorithm_t* algorithm) {
  return KILN_CALL(algorithm).Do([&] {
    const std::optional<int> found =
        kiln::client::AlgorithmOfSolution(solver_id);
    if (!found.has_value()) {
      return api::BadParameter("solver_id is ", solver_id,
                               ", which is none of Kiln's");
    }
    *algorithm = static_cast<miopenConvAlgorithm_t>(*found);
    return absl::OkStatus();
  });
}

miopenStatus_t miopenGetSolutionSize(miopenSolution_t solution, size_t* bytes) {
  return KILN_CALL(solution, bytes).Do([&] {
    *bytes = api::Save(*solution).size();
  });
}

miopenStatus_t miopenSaveSolution(miopenSolution_t solution, char* data) {
  return KILN_CALL(solution, data).Do([&] {
    std::ranges::copy(api::Save(*solution), data);
  });
}

miopenStatus_t miopenLoadSolution(miopenSolution_t* solution, const char* data,
                                  size_t bytes) {
  return KILN_CALL(solution, data).Do([&] {
    const absl::StatusOr<miopenSolution> loaded = api::Load({data, bytes});
    if (loaded.ok()) *solution = new miopenSolution(*loaded);
    return loaded.status();
  });
}

#include "tests/lib/miopen/client.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kiln/extensions.h"
#include "kiln/kiln.h"
#include "miopen/miopen.h"

namespace kiln::test {
namespace {

void Expect(miopenStatus_t status) {
  EXPECT_EQ(status, miopenStatusSuccess) << kilnGetLastErrorText();
}

void Expose(std::span<std::byte> bytes) {
  if (expose_memory != nullptr) expose_memory(bytes);
}

reference::Operands& MakeOperands(const Convolution& convolution,
                                  const reference::OperandOptions& options) {
  static std::deque<reference::Operands> all;
  const Plan plan =
      Plan::Create(convolution, Target::Cpu(), {.workspace_limit = 0}).value();
  all.push_back(reference::Operands::Create(plan, options).value());
  for (size_t i = 0; i < reference::kBufferCount; ++i) {
    Expose(all.back().bytes(i));
  }
  return all.back();
}

miopenDataType_t TypeOf(const Tensor& tensor) {
  constexpr miopenDataType_t kTypes[] = {
      miopenFloat, miopenHalf, miopenBFloat16, miopenInt8, miopenInt32};
  return kTypes[static_cast<size_t>(tensor.type())];
}

std::vector<int> ForEachAxis(const Convolution& convolution,
                             const Dims& values) {
  std::vector<int> ints(convolution.input.size());
  for (size_t i = 0; i < ints.size(); ++i) {
    ints[i] = static_cast<int>(values[values.size() == 1 ? 0 : i]);
  }
  return ints;
}

// Calls the one of three functions that is for the client's direction.
template <typename Forward, typename Data, typename Weights>
miopenStatus_t OneOf(const Client& c, Forward forward, Data data,
                     Weights weights) {
  if (c.convolution.direction == Direction::kForward) return forward();
  return c.convolution.direction == Direction::kBackwardData ? data()
                                                             : weights();
}

// The same, for the calls that take only descriptors before `rest`.
template <typename Function, typename... Rest>
miopenStatus_t Query(const std::array<Function, 3>& functions, miopenHandle_t h,
                     const Client& c, Rest... rest) {
  return OneOf(
      c,
      [&] {
        return functions[0](h, c.w_desc, c.x_desc, c.conv, c.y_desc, rest...);
      },
      [&] {
        return functions[1](h, c.y_desc, c.w_desc, c.conv, c.x_desc, rest...);
      },
      [&] {
        return functions[2](h, c.y_desc, c.x_desc, c.conv, c.w_desc, rest...);
      });
}

#define KILN_ALL_THREE(suffix)                                               \
  std::array {                                                               \
    miopenConvolutionForward##suffix, miopenConvolutionBackwardData##suffix, \
        miopenConvolutionBackwardWeights##suffix                             \
  }

}  // namespace

void (*expose_memory)(std::span<std::byte> bytes) = nullptr;

Owned<miopenHandle> MakeHandle() {
  miopenHandle_t handle = nullptr;
  Expect(miopenCreate(&handle));
  return {handle, miopenDestroy};
}

Owned<miopenTensorDescriptor> Describe(miopenDataType_t type,
                                       const Dims& lengths,
                                       const Dims& strides) {
  miopenTensorDescriptor_t tensor = nullptr;
  Expect(miopenCreateTensorDescriptor(&tensor));
  const std::vector<int> length_ints(lengths.begin(), lengths.end());
  const std::vector<int> stride_ints(strides.begin(), strides.end());
  Expect(miopenSetTensorDescriptor(
      tensor, type, static_cast<int>(lengths.size()), length_ints.data(),
      strides.empty() ? nullptr : stride_ints.data()));
  return {tensor, miopenDestroyTensorDescriptor};
}

Owned<miopenActivationDescriptor> MakeActivation(const Fusion& fusion) {
  miopenActivationDescriptor_t activation = nullptr;
  Expect(miopenCreateActivationDescriptor(&activation));
  Expect(miopenSetActivationDescriptor(
      activation, static_cast<miopenActivationMode_t>(fusion.activation),
      fusion.a, fusion.b, fusion.g));
  return {activation, miopenDestroyActivationDescriptor};
}

void* Allocate(size_t bytes) {
  static std::deque<reference::GuardedBuffer> all;
  if (bytes == 0) return nullptr;
  all.push_back(
      reference::GuardedBuffer::Create(bytes, reference::Guard::kAfter)
          .value());
  Expose(all.back().bytes());
  return all.back().data();
}

testing::AssertionResult Refused(miopenStatus_t status, miopenStatus_t expected,
                                 std::string_view text) {
  const std::string_view error = kilnGetLastErrorText();
  if (status == expected && error.find(text) != std::string_view::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << miopenGetErrorString(status) << ", after " << error;
}

Client::Client(const Convolution& described,
               const reference::OperandOptions& options)
    : convolution(described), operands(MakeOperands(described, options)) {
  const auto keep = [&](const Tensor& like, const Dims& lengths,
                        const Dims& strides) {
    return tensors_.emplace_back(Describe(TypeOf(like), lengths, strides))
        .get();
  };
  const auto describe = [&](const Tensor& tensor) {
    return keep(tensor, Dims(tensor.lengths().begin(), tensor.lengths().end()),
                Dims(tensor.strides().begin(), tensor.strides().end()));
  };
  const Problem& problem = operands.problem();
  x_desc = describe(problem.x());
  w_desc = describe(problem.w());
  y_desc = describe(problem.y());
  Dims bias_lengths(problem.y().lengths().size(), 1);
  bias_lengths[1] = convolution.out_channels;
  bias_desc = keep(problem.y(), bias_lengths, {});

  Expect(miopenCreateConvolutionDescriptor(&conv));
  conv_.reset(conv);
  // PyTorch's mode for groups. The output padding is left for Kiln to infer.
  const miopenConvolutionMode_t mode = convolution.transposed ? miopenTranspose
                                       : convolution.groups > 1
                                           ? miopenDepthwise
                                           : miopenConvolution;
  Expect(miopenInitConvolutionNdDescriptor(
      conv, static_cast<int>(convolution.input.size()),
      ForEachAxis(convolution, convolution.pad).data(),
      ForEachAxis(convolution, convolution.stride).data(),
      ForEachAxis(convolution, convolution.dilation).data(), mode));
  Expect(miopenSetConvolutionGroupCount(conv,
                                        static_cast<int>(convolution.groups)));
}

std::string Client::OutputBytes() const {
  const std::span<const std::byte> bytes = operands.bytes(operands.output());
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::string Client::Failure() const {
  std::string failure = reference::Verify(convolution, operands).failure;
  operands.PoisonOutputAndWorkspace();
  return failure;
}

std::string Client::Failure(miopenConvAlgorithm_t algorithm) const {
  // In int8 only a fold is listed as Winograd, and that is exact.
  const bool transforms = algorithm == miopenConvolutionAlgoWinograd &&
                          convolution.type != DataType::kInt8;
  const char* const like = transforms ? "cpu_winograd" : "cpu_igemm";
  operands.ExpectAccuracyOf(
      Plan::Create(convolution, Target::Cpu(), {.solver = like}).value());
  return Failure();
}

bool Client::IsUntouched() const { return OutputBytes() == first_output_; }

miopenStatus_t GetWorkspaceSize(miopenHandle_t handle, const Client& c,
                                size_t* bytes) {
  return Query(KILN_ALL_THREE(GetWorkSpaceSize), handle, c, bytes);
}

miopenStatus_t Find(miopenHandle_t handle, const Client& c, int capacity,
                    int* count, miopenConvAlgoPerf_t* results,
                    const Workspace& workspace) {
  const auto find = [&](auto function, auto... tensors) {
    return function(handle, tensors..., capacity, count, results,
                    workspace.data, workspace.size, false);
  };
  return OneOf(
      c,
      [&] {
        return find(miopenFindConvolutionForwardAlgorithm, c.x_desc, c.x,
                    c.w_desc, c.w, c.conv, c.y_desc, c.y);
      },
      [&] {
        return find(miopenFindConvolutionBackwardDataAlgorithm, c.y_desc, c.y,
                    c.w_desc, c.w, c.conv, c.x_desc, c.x);
      },
      [&] {
        return find(miopenFindConvolutionBackwardWeightsAlgorithm, c.y_desc,
                    c.y, c.x_desc, c.x, c.conv, c.w_desc, c.w);
      });
}

miopenStatus_t Convolve(miopenHandle_t handle, const Client& c, int algorithm,
                        const Workspace& workspace, float alpha, float beta) {
  return OneOf(
      c,
      [&] {
        return miopenConvolutionForward(
            handle, &alpha, c.x_desc, c.x, c.w_desc, c.w, c.conv,
            static_cast<miopenConvFwdAlgorithm_t>(algorithm), &beta, c.y_desc,
            c.y, workspace.data, workspace.size);
      },
      [&] {
        return miopenConvolutionBackwardData(
            handle, &alpha, c.y_desc, c.y, c.w_desc, c.w, c.conv,
            static_cast<miopenConvBwdDataAlgorithm_t>(algorithm), &beta,
            c.x_desc, c.x, workspace.data, workspace.size);
      },
      [&] {
        return miopenConvolutionBackwardWeights(
            handle, &alpha, c.y_desc, c.y, c.x_desc, c.x, c.conv,
            static_cast<miopenConvBwdWeightsAlgorithm_t>(algorithm), &beta,
            c.w_desc, c.w, workspace.data, workspace.size);
      });
}

std::vector<miopenConvSolution_t> GetSolutions(miopenHandle_t handle,
                                               const Client& c) {
  size_t count = 0;
  Expect(Query(KILN_ALL_THREE(GetSolutionCount), handle, c, &count));
  std::vector<miopenConvSolution_t> solutions(count);
  Expect(Query(KILN_ALL_THREE(GetSolution), handle, c, solutions.size(), &count,
               solutions.data()));
  EXPECT_EQ(count, solutions.size());
  return solutions;
}

miopenStatus_t GetSolutionWorkspaceSize(miopenHandle_t handle, const Client& c,
                                        uint64_t id, size_t* bytes) {
  const miopenStatus_t status =
      Query(KILN_ALL_THREE(GetSolutionWorkspaceSize), handle, c, id, bytes);
  EXPECT_EQ(Query(KILN_ALL_THREE(CompileSolution), handle, c, id), status);
  return status;
}

miopenStatus_t Immediate(miopenHandle_t handle, const Client& c, uint64_t id,
                         const Workspace& workspace) {
  const auto run = [&](auto function, auto... tensors) {
    return function(handle, tensors..., workspace.data, workspace.size, id);
  };
  return OneOf(
      c,
      [&] {
        return run(miopenConvolutionForwardImmediate, c.w_desc, c.w, c.x_desc,
                   c.x, c.conv, c.y_desc, c.y);
      },
      [&] {
        return run(miopenConvolutionBackwardDataImmediate, c.y_desc, c.y,
                   c.w_desc, c.w, c.conv, c.x_desc, c.x);
      },
      [&] {
        return run(miopenConvolutionBackwardWeightsImmediate, c.y_desc, c.y,
                   c.x_desc, c.x, c.conv, c.w_desc, c.w);
      });
}

Owned<miopenSolution> FindSolution(miopenHandle_t handle, const Client& c,
                                   miopenFindOptions_t options) {
  miopenProblem_t problem = nullptr;
  Expect(miopenCreateConvProblem(
      &problem, c.conv,
      static_cast<miopenProblemDirection_t>(c.convolution.direction)));
  Expect(miopenSetProblemTensorDescriptor(problem, miopenTensorConvolutionX,
                                          c.x_desc));
  Expect(miopenSetProblemTensorDescriptor(problem, miopenTensorConvolutionW,
                                          c.w_desc));
  Expect(miopenSetProblemTensorDescriptor(problem, miopenTensorConvolutionY,
                                          c.y_desc));
  miopenSolution_t solution = nullptr;
  size_t count = 0;
  Expect(miopenFindSolutions(handle, problem, options, &solution, &count, 1));
  EXPECT_EQ(count, 1);
  Expect(miopenDestroyProblem(problem));
  return {solution, miopenDestroySolution};
}

miopenStatus_t RunSolution(miopenHandle_t handle, miopenSolution_t solution,
                           const Client& c, const Workspace& workspace) {
  const miopenTensorArgument_t tensors[] = {
      {miopenTensorConvolutionY, nullptr, c.y},
      {miopenTensorConvolutionX, nullptr, c.x},
      {miopenTensorConvolutionW, nullptr, c.w}};
  return miopenRunSolution(handle, solution, 3, tensors, workspace.data,
                           workspace.size);
}

std::string Saved(miopenSolution_t solution) {
  size_t size = 0;
  Expect(miopenGetSolutionSize(solution, &size));
  std::string bytes(size, '\0');
  Expect(miopenSaveSolution(solution, bytes.data()));
  return bytes;
}

}  // namespace kiln::test

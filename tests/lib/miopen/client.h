// What a test needs to be a client of the C API.

#ifndef KILN_TESTS_LIB_MIOPEN_CLIENT_H_
#define KILN_TESTS_LIB_MIOPEN_CLIENT_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/reference/operands.h"
#include "gtest/gtest.h"
#include "kiln/extensions.h"
#include "kiln/kiln.h"
#include "miopen/miopen.h"

#define ASSERT_SUCCESS(call) \
  ASSERT_EQ(call, miopenStatusSuccess) << kilnGetLastErrorText()

namespace kiln::test {

// If a binary sets this, it is told of all memory that a call may use. That
// memory is never freed.
extern void (*expose_memory)(std::span<std::byte> bytes);

template <typename T>
using Owned = std::unique_ptr<T, miopenStatus_t (*)(T*)>;

Owned<miopenHandle> MakeHandle();
Owned<miopenTensorDescriptor> Describe(miopenDataType_t type,
                                       const Dims& lengths,
                                       const Dims& strides = {});
Owned<miopenActivationDescriptor> MakeActivation(const Fusion& fusion);
void* Allocate(size_t bytes);  // Null for 0.

// Whether `status` is `expected`, with `text` in the last error.
testing::AssertionResult Refused(miopenStatus_t status, miopenStatus_t expected,
                                 std::string_view text);

// A convolution with its descriptors and data.
class Client {
 public:
  explicit Client(const Convolution& described,
                  const reference::OperandOptions& options = {});

  // "" if the output is right. It is then as it was at first, for the next run.
  std::string Failure() const;
  // The same, to the tolerance of this algorithm.
  std::string Failure(miopenConvAlgorithm_t algorithm) const;
  bool IsUntouched() const;

  const Convolution convolution;
  reference::Operands& operands;
  void* const x = operands.bytes(reference::kX).data();
  void* const w = operands.bytes(reference::kW).data();
  void* const y = operands.bytes(reference::kY).data();
  void* const z = operands.bytes(reference::kResidual).data();
  void* const bias = operands.bytes(reference::kBias).data();
  miopenTensorDescriptor_t x_desc;
  miopenTensorDescriptor_t w_desc;
  miopenTensorDescriptor_t y_desc;
  miopenTensorDescriptor_t bias_desc;
  miopenConvolutionDescriptor_t conv;

 private:
  std::string OutputBytes() const;

  std::vector<Owned<miopenTensorDescriptor>> tensors_;
  Owned<miopenConvolutionDescriptor> conv_{nullptr,
                                           miopenDestroyConvolutionDescriptor};
  const std::string first_output_ = OutputBytes();
};

// The calls that come in threes, for whichever direction the client has.

miopenStatus_t GetWorkspaceSize(miopenHandle_t handle, const Client& c,
                                size_t* bytes);
miopenStatus_t Find(miopenHandle_t handle, const Client& c, int capacity,
                    int* count, miopenConvAlgoPerf_t* results,
                    const Workspace& workspace);
miopenStatus_t Convolve(miopenHandle_t handle, const Client& c, int algorithm,
                        const Workspace& workspace = {}, float alpha = 1,
                        float beta = 0);
std::vector<miopenConvSolution_t> GetSolutions(miopenHandle_t handle,
                                               const Client& c);
// Also compiles the solution.
miopenStatus_t GetSolutionWorkspaceSize(miopenHandle_t handle, const Client& c,
                                        uint64_t id, size_t* bytes);
miopenStatus_t Immediate(miopenHandle_t handle, const Client& c, uint64_t id,
                         const Workspace& workspace);

// Find 2.0, up to the first solution, whose problem is gone when it returns.
Owned<miopenSolution> FindSolution(miopenHandle_t handle, const Client& c,
                                   miopenFindOptions_t options = nullptr);
miopenStatus_t RunSolution(miopenHandle_t handle, miopenSolution_t solution,
                           const Client& c, const Workspace& workspace);
std::string Saved(miopenSolution_t solution);

inline Workspace WorkspaceOf(size_t bytes) { return {Allocate(bytes), bytes}; }

}  // namespace kiln::test

#endif  // KILN_TESTS_LIB_MIOPEN_CLIENT_H_

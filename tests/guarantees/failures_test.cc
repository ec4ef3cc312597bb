// Fails each allocation and each start of a thread in turn. A status must come
// back, nothing may leak, and what existed before must still work.
// hip_context_test.cc does the same for HIP's calls.

#include <pthread.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <tuple>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "gtest/gtest.h"
#include "kiln/extensions.h"
#include "kiln/kiln.h"
#include "miopen/miopen.h"
#include "tests/lib/miopen/client.h"

namespace {

// Counts down with each allocation and thread. The one that takes it to 0
// fails.
std::atomic<int64_t> countdown = 0;
std::atomic<int64_t> live = 0;

void* Allocate(size_t bytes, size_t alignment) {
  if (--countdown == 0) throw std::bad_alloc();
  ++live;
  return std::aligned_alloc(alignment, (bytes / alignment + 1) * alignment);
}

void Free(void* memory) {
  if (memory != nullptr) --live;
  std::free(memory);
}

}  // namespace

// The array and nothrow forms call these.
void* operator new(size_t bytes) {
  return Allocate(bytes, alignof(std::max_align_t));
}
void* operator new(size_t bytes, std::align_val_t alignment) {
  return Allocate(bytes, static_cast<size_t>(alignment));
}
void operator delete(void* memory) noexcept { Free(memory); }
void operator delete(void* memory, size_t) noexcept { Free(memory); }
void operator delete(void* memory, std::align_val_t) noexcept { Free(memory); }
void operator delete(void* memory, size_t, std::align_val_t) noexcept {
  Free(memory);
}

// The linker's --wrap fixes these names.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {
decltype(pthread_create) __real_pthread_create;
decltype(pthread_join) __real_pthread_join;

int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                          void* (*start)(void*), void* argument) {
  if (--countdown == 0) return EAGAIN;
  ++live;
  return __real_pthread_create(thread, attributes, start, argument);
}

int __wrap_pthread_join(pthread_t thread, void** result) {
  --live;
  return __real_pthread_join(thread, result);
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace kiln::test {
namespace {

enum class Result : uint8_t { kDone, kRanOut, kOther };

// Gives how often `work` ran out. It may get by without some allocations, as a
// stable sort does.
template <typename Work>
int64_t FailEachInTurn(Work work) {
  int64_t ran_out = 0;
  for (int64_t number = 1;; ++number) {
    const int64_t before = live;
    countdown = number;
    const Result result = work();
    const bool was_reached = countdown.exchange(0) <= 0;
    EXPECT_EQ(live, before) << "failure " << number;
    EXPECT_TRUE(result == Result::kDone ||
                (result == Result::kRanOut && was_reached))
        << "failure " << number << ": " << kilnGetLastErrorText();
    if (!was_reached) return ran_out;
    ran_out += result == Result::kRanOut ? 1 : 0;
  }
}

Convolution Layer() {
  return {.batch = 2,
          .in_channels = 8,
          .out_channels = 8,
          .input = {12, 12},
          .filter = {3}};
}

TEST(FailuresTest, MakingAContext) {
  EXPECT_GE(FailEachInTurn([] {
              const absl::Status status = CpuContext::Create(4).status();
              return status.ok()                         ? Result::kDone
                     : absl::IsResourceExhausted(status) ? Result::kRanOut
                                                         : Result::kOther;
            }),
            4 + 3);
}

// Stops at the first call that fails.
miopenStatus_t UseTheCApi(const Client& c) {
  miopenHandle_t handle = nullptr;
  miopenTensorDescriptor_t tensor = nullptr;
  miopenProblem_t problem = nullptr;
  miopenSolution_t found = nullptr;
  miopenSolution_t loaded = nullptr;
  miopenFusionPlanDescriptor_t fusion = nullptr;
  miopenFusionOpDescriptor_t operation = nullptr;
  miopenConvAlgoPerf_t result = {};
  int count = 0;
  size_t size = 0;
  char saved[2048];
  miopenStatus_t status = miopenStatusSuccess;
  const auto then = [&](miopenStatus_t next) {
    return (status = next) == miopenStatusSuccess;
  };
  std::ignore =
      then(miopenCreate(&handle)) && then(kilnSetThreadCount(handle, 3)) &&
      then(kilnSetLogCallback(
          handle, [](void*, const char*, const char*) {}, nullptr)) &&
      then(miopenCreateTensorDescriptor(&tensor)) &&
      then(miopenSet4dTensorDescriptor(tensor, miopenFloat, 1, 2, 3, 4)) &&
      then(GetWorkspaceSize(handle, c, &size)) &&
      then(Find(handle, c, 1, &count, &result, {})) &&
      then(Convolve(handle, c, result.fwd_algo)) &&
      then(miopenCreateConvProblem(&problem, c.conv,
                                   miopenProblemDirectionForward)) &&
      then(miopenSetProblemTensorDescriptor(problem, miopenTensorConvolutionX,
                                            c.x_desc)) &&
      then(miopenSetProblemTensorDescriptor(problem, miopenTensorConvolutionW,
                                            c.w_desc)) &&
      then(miopenSetProblemTensorDescriptor(problem, miopenTensorConvolutionY,
                                            c.y_desc)) &&
      then(miopenFindSolutions(handle, problem, nullptr, &found, &size, 1)) &&
      then(miopenGetSolutionSize(found, &size)) &&
      then(miopenSaveSolution(found, saved)) &&
      then(miopenLoadSolution(&loaded, saved, size)) &&
      then(miopenCreateFusionPlan(&fusion, miopenVerticalFusion, c.x_desc)) &&
      then(miopenCreateOpConvForward(fusion, &operation, c.conv, c.w_desc)) &&
      then(miopenCreateOpBiasForward(fusion, &operation, c.bias_desc)) &&
      then(miopenCompileFusionPlan(handle, fusion));
  miopenDestroyFusionPlan(fusion);
  miopenDestroySolution(loaded);
  miopenDestroySolution(found);
  miopenDestroyProblem(problem);
  miopenDestroyTensorDescriptor(tensor);
  miopenDestroy(handle);
  return status;
}

TEST(FailuresTest, TheCApi) {
  const Client c(Layer());
  ASSERT_SUCCESS(UseTheCApi(c));
  EXPECT_GT(FailEachInTurn([&] {
              const miopenStatus_t status = UseTheCApi(c);
              return status == miopenStatusSuccess       ? Result::kDone
                     : status == miopenStatusAllocFailed ? Result::kRanOut
                                                         : Result::kOther;
            }),
            30);
}

TEST(FailuresTest, AHandleStillWorksAfterEach) {
  const Client c(Layer());
  int64_t number = 1;
  for (bool was_reached = true; was_reached; ++number) {
    const auto handle = MakeHandle();
    countdown = number;
    kilnSetThreadCount(handle.get(), 3);
    Convolve(handle.get(), c, 0);
    was_reached = countdown.exchange(0) <= 0;
    ASSERT_SUCCESS(Convolve(handle.get(), c, 0));
    EXPECT_EQ(c.Failure(), "");
  }
  EXPECT_GT(number, 6);
}

}  // namespace
}  // namespace kiln::test

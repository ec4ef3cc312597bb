// The checker must itself be able to fail.

#include "bench/reference/verify.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <utility>
#include <vector>

#include "bench/reference/elements.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "bench/reference/reference.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"

namespace kiln::reference {
namespace {

using testing::HasSubstr;

Operands Computed(const Convolution& convolution) {
  const Plan plan =
      Plan::Create(convolution, Target::Cpu(), {.winograd = Winograd::kNone})
          .value();
  Operands operands = Operands::Create(plan).value();
  EXPECT_TRUE(CpuContext::Create(1)
                  ->Run(plan, operands.buffers(), operands.workspace())
                  .ok());
  return operands;
}

Convolution Layer(DataType type = DataType::kFp32) {
  return {.type = type,
          .batch = 2,
          .in_channels = 16,
          .out_channels = 20,
          .input = {30, 30},
          .filter = {3}};
}

TEST(ReferenceTest, MatchesSumsWorkedOnPaper) {
  // x is 1, 2, 3, 4 and w is 10, 100.
  const auto forward = [](bool transposed, int64_t pad = 1,
                          int64_t x_stride = 1) {
    const Convolution c = {.in_channels = 1,
                           .out_channels = 1,
                           .input = {4},
                           .filter = {2},
                           .stride = {2},
                           .pad = {pad},
                           .transposed = transposed,
                           .x_layout = Dims{0, 0, x_stride}};
    const Operands operands =
        Operands::Create(Plan::Create(c, Target::Cpu()).value()).value();
    std::copy_n(std::vector<float>{1, 2, 3, 4}.begin(),
                operands.tensor(kX).size(),
                reinterpret_cast<float*>(operands.bytes(kX).data()));
    std::ranges::copy(std::vector<float>{10, 100},
                      reinterpret_cast<float*>(operands.bytes(kW).data()));
    Reference reference(c, operands);
    std::vector<double> y(operands.tensor(kY).size());
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      y[i] = reference.At({0, 0, i}).value;
    }
    return y;
  };
  EXPECT_THAT(forward(false), testing::ElementsAre(100, 320, 40));
  EXPECT_THAT(forward(true), testing::ElementsAre(100, 20, 200, 30, 300, 40));
  EXPECT_THAT(forward(false, -1), testing::ElementsAre(320));
  EXPECT_THAT(forward(true, -1),
              testing::ElementsAre(0, 10, 100, 20, 200, 30, 300, 40, 400, 0));
  // Broadcast, x is 1, 1, 1, 1.
  EXPECT_THAT(forward(false, 1, 0), testing::ElementsAre(100, 110, 10));
}

TEST(VerifyTest, FindsOneSlightlyWrongElementInAnyType) {
  for (const auto& [type, change] : {std::pair(DataType::kFp32, 1e-4),
                                     {DataType::kFp16, 0.02},
                                     {DataType::kBf16, 0.2},
                                     {DataType::kInt8, 1.0}}) {
    const Operands operands = Computed(Layer(type));
    EXPECT_EQ(Verify(Layer(type), operands).failure, "");
    const DataType output = operands.tensor(kY).type();
    std::byte* const y = operands.bytes(kY).data();
    constexpr int64_t kPlace = ((1 * 20 + 7) * 28 + 13) * 28 + 5;
    WriteElement(output, ReadElement(output, y, kPlace) + change, y, kPlace);
    EXPECT_THAT(Verify(Layer(type), operands, {.threads = 2}).failure,
                HasSubstr("element (1, 7, 13, 5)"));
  }
}

TEST(VerifyTest, FindsAnUnwrittenOutputAndAWrittenGap) {
  Convolution c = Layer();
  c.y_layout = Dims{20000, 1000, 30, 1};
  const Operands operands = Computed(c);
  EXPECT_EQ(Verify(c, operands).failure, "");
  operands.bytes(kY)[29 * sizeof(float)] = std::byte{0};
  EXPECT_EQ(Verify(c, operands).failure, "the gap at offset 29 was written");
  operands.PoisonOutputAndWorkspace();
  EXPECT_THAT(Verify(c, operands).failure, HasSubstr("nan"));
}

TEST(VerifyTest, ASampleHasTheCornersAndStillSeesAllPoison) {
  const Operands operands = Computed(Layer());
  const auto sample = [&] {
    return Verify(Layer(), operands, {.max_flops = 1});
  };
  EXPECT_TRUE(sample().ok());
  EXPECT_LT(sample().compared, sample().elements / 10);
  std::ranges::fill(
      operands.bytes(kY).subspan(12345 * sizeof(float), sizeof(float)),
      operands.poison());
  EXPECT_EQ(sample().failure, "offset 12345 was never written");
  WriteElement(DataType::kFp32, 99, operands.bytes(kY).data(),
               sample().elements - 1);
  EXPECT_THAT(sample().failure, HasSubstr("element (1, 19, 27, 27)"));
}

TEST(VerifyTest, AcceptsInfinityOnlyWhereTheSumOverflows) {
  const Convolution c = {.type = DataType::kFp16,
                         .in_channels = 1,
                         .out_channels = 1,
                         .input = {1},
                         .filter = {1}};
  const Operands operands = Computed(c);
  WriteElement(c.type, 300, operands.bytes(kX).data(), 0);
  WriteElement(c.type, std::numeric_limits<double>::infinity(),
               operands.bytes(kY).data(), 0);
  WriteElement(c.type, 300, operands.bytes(kW).data(), 0);
  EXPECT_TRUE(Verify(c, operands).ok());
  WriteElement(c.type, 200, operands.bytes(kW).data(), 0);
  EXPECT_FALSE(Verify(c, operands).ok());
}

TEST(GuardedBufferDeathTest, TheNextByteFaults) {
  for (const auto& [guard, outside] :
       {std::pair(Guard::kBefore, -1), {Guard::kAfter, 10}}) {
    const GuardedBuffer buffer = GuardedBuffer::Create(10, guard).value();
    std::ranges::fill(buffer.bytes(), std::byte{1});
    const volatile std::byte* const bytes = buffer.data();
    EXPECT_DEATH([[maybe_unused]] const std::byte read = bytes[outside], "");
  }
}

}  // namespace
}  // namespace kiln::reference

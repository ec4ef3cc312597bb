// What Kiln does about matrix instructions whose arithmetic is not IEEE's.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "bench/reference/elements.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "tests/support/simulated.h"

namespace kiln {
namespace {

using enum Direction;
using reference::Operands;
using reference::Role;

void Fill(const Operands& operands, Role role, double value) {
  const Tensor& tensor = operands.tensor(role);
  for (size_t i = 0; i < tensor.size(); ++i) {
    reference::WriteElement(tensor.type(), value, operands.bytes(role).data(),
                            static_cast<int64_t>(i));
  }
}

// Each output is a sum of 32 products of `value` and 1. `value` is in x, or in
// a backward pass in dy.
double SumOf32(const char* target, Direction direction, double value,
               std::optional<bool> fp16_as_bf16 = {}) {
  const Convolution convolution = {.direction = direction,
                                   .type = DataType::kFp16,
                                   .in_channels = 32,
                                   .out_channels = 32,
                                   .input = {4, 8},
                                   .filter = {1}};
  const Plan plan =
      Plan::Create(convolution, Target::Parse(target).value(),
                   {.solver = "gpu_igemm", .fp16_as_bf16 = fp16_as_bf16})
          .value();
  const Operands operands = Operands::Create(plan).value();
  for (const Role role : reference::kRoles) Fill(operands, role, 1);
  Fill(operands, direction == kForward ? reference::kX : reference::kY, value);
  const std::vector<std::byte> output =
      test::SimulatedOutput(plan, operands, {});
  EXPECT_EQ(reference::Verify(convolution, operands).failure, "");
  return reference::ReadElement(DataType::kFp16, output.data(), 0);
}

constexpr double kSubnormal = 0x1p-20;
constexpr double kNeeds11Bits = 1 + 0x1p-10;

TEST(ArithmeticTest, Gfx90aKeepsSmallGradientsUnlessToldNotTo) {
  for (const Direction direction : {kBackwardData, kBackwardWeights}) {
    EXPECT_EQ(SumOf32("gfx90a", direction, kSubnormal), 32 * kSubnormal);
    EXPECT_EQ(SumOf32("gfx90a", direction, kNeeds11Bits), 32);
    EXPECT_EQ(SumOf32("gfx90a", direction, kSubnormal, false), 0);
    EXPECT_EQ(SumOf32("gfx90a", direction, kNeeds11Bits, false),
              32 * kNeeds11Bits);
  }
}

TEST(ArithmeticTest, Gfx90aKeepsAForwardPassesBitsUnlessToldNotTo) {
  EXPECT_EQ(SumOf32("gfx90a", kForward, kSubnormal), 0);
  EXPECT_EQ(SumOf32("gfx90a", kForward, kNeeds11Bits), 32 * kNeeds11Bits);
  EXPECT_EQ(SumOf32("gfx90a", kForward, kSubnormal, true), 32 * kSubnormal);
}

TEST(ArithmeticTest, OtherTargetsKeepBoth) {
  for (const char* target : {"gfx942", "gfx950", "gfx1100", "gfx1201"}) {
    for (const double value : {kSubnormal, kNeeds11Bits}) {
      EXPECT_EQ(SumOf32(target, kBackwardData, value, true), 32 * value)
          << target;
    }
  }
}

// One tile of sums of `terms` products.
Convolution LongSums(DataType type, int64_t terms) {
  return {.type = type,
          .in_channels = terms,
          .out_channels = 32,
          .input = {1, 32},
          .filter = {1}};
}

Plan PlanOnRdna3(const Convolution& convolution) {
  return Plan::Create(convolution, Target::Parse("gfx1100").value(),
                      {.solver = "gpu_igemm",
                       .config = "tile_rows=32,tile_columns=32,split=1"})
      .value();
}

TEST(ArithmeticTest, LongSumsOnRdna3StayWithinTheirDrift) {
  const Convolution convolution = LongSums(DataType::kFp16, 1 << 16);
  const Plan plan = PlanOnRdna3(convolution);
  Operands operands = Operands::Create(plan).value();
  test::SimulatedOutput(plan, operands, {});
  EXPECT_EQ(reference::Verify(convolution, operands).failure, "");

  // They need that allowance: a CPU's tolerance is too small for them.
  operands.ExpectAccuracyOf(
      Plan::Create(convolution, Target::Cpu(), {.winograd = Winograd::kNone})
          .value());
  EXPECT_NE(reference::Verify(convolution, operands).failure, "");
}

TEST(ArithmeticTest, TheDriftOnRdna3HidesNoErrorInAnIntegerSum) {
  const Convolution convolution = LongSums(DataType::kFp16, 1024);
  const Plan plan = PlanOnRdna3(convolution);
  const Operands operands =
      Operands::Create(plan, {.small_integers = true}).value();
  test::SimulatedOutput(plan, operands, {});
  ASSERT_EQ(reference::Verify(convolution, operands).failure, "");

  // A lost product would be worth at least 1.
  void* const y = operands.bytes(reference::kY).data();
  for (int64_t i = 0; i < 16; ++i) {
    const double right = reference::ReadElement(DataType::kFp16, y, i);
    reference::WriteElement(DataType::kFp16, right + 0.25, y, i);
    EXPECT_NE(reference::Verify(convolution, operands).failure, "") << right;
    reference::WriteElement(DataType::kFp16, right, y, i);
  }
}

}  // namespace
}  // namespace kiln

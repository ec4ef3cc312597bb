#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "gtest/gtest.h"
#include "kernels/gpu/epilogue.h"
#include "kiln/kiln.h"
#include "tests/reference/elements.h"
#include "tests/reference/operands.h"
#include "tests/simulator/memory.h"
#include "tests/simulator/simulate.h"
#include "tests/simulator/simulator.h"
#include "tests/support/epilogue_check.h"
#include "tests/support/simulated.h"

namespace kiln {
namespace {

constexpr DataType kFloatTypes[] = {DataType::kFp32, DataType::kFp16,
                                    DataType::kBf16};

TEST(OutputStageTest, AppliesScaleBiasAndEachActivation) {
  const std::vector<Target> targets = test::FamilyTargets();
  size_t turn = 0;
  for (gpu::Epilogue epilogue : test::SampleEpilogues()) {
    for (const DataType type : kFloatTypes) {
      for (const Packed layout :
           {Packed::kChannelsFirst, Packed::kChannelsLast}) {
        for (const std::string config :
             {"tile_rows=128,tile_columns=128,split=1",
              "tile_rows=64,tile_columns=16,split=2"}) {
          const Convolution convolution = {.type = type,
                                           .in_channels = 12,
                                           .out_channels = 2 * 70,
                                           .groups = 2,
                                           .input = {9, 9},
                                           .filter = {3},
                                           .pad = {1},
                                           .y_layout = layout};
          const Plan plan = Plan::Create(convolution, targets[++turn % 7 % 6],
                                         {.config = config})
                                .value();
          const auto operands =
              reference::Operands::Create(plan, {.small_integers = true})
                  .value();
          std::vector<std::byte> bias = test::SampleBias(convolution);
          if (turn % 5 == 0) bias = std::vector<std::byte>();
          epilogue.bias = reinterpret_cast<uintptr_t>(bias.data());
          simulator::Simulator machine;
          machine.Map({"the bias", bias});
          ASSERT_EQ(Simulate(machine, plan, operands, epilogue),
                    absl::OkStatus());
          EXPECT_TRUE(test::HasEpilogue(convolution, operands, epilogue, bias))
              << config;
        }
      }
    }
  }
}

TEST(OutputStageTest, NoActivationHidesANan) {
  for (const gpu::Epilogue& epilogue : test::SampleEpilogues()) {
    for (const DataType type : kFloatTypes) {
      const Plan plan = Plan::Create({.type = type,
                                      .in_channels = 1,
                                      .out_channels = 1,
                                      .input = {2},
                                      .filter = {1}},
                                     test::FamilyTargets()[0])
                            .value();
      const auto operands = reference::Operands::Create(plan).value();
      reference::WriteElement(type, NAN, operands.bytes(reference::kX).data(),
                              0);
      simulator::Simulator machine;
      ASSERT_EQ(Simulate(machine, plan, operands, epilogue), absl::OkStatus());
      const std::byte* y = operands.bytes(reference::kY).data();
      EXPECT_TRUE(std::isnan(reference::ReadElement(type, y, 0)));
      EXPECT_FALSE(std::isnan(reference::ReadElement(type, y, 1)));
    }
  }
}

}  // namespace
}  // namespace kiln

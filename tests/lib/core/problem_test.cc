#include <cstdint>
#include <functional>
#include <limits>
#include <string_view>
#include <utility>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "lib/dispatch/table_key.h"
#include "tables/key.h"
#include "tables/key_parser.h"
#include "tests/support/status.h"

namespace kiln::test {
namespace {

using testing::ElementsAre;

constexpr int64_t kMax = std::numeric_limits<int64_t>::max();

Convolution Valid() {
  return {.batch = 2,
          .in_channels = 4,
          .out_channels = 6,
          .input = {9, 10},
          .filter = {3, 2}};
}

TEST(ProblemTest, GivesLengthsStridesAndSizes) {
  Convolution c = Valid();
  c.type = DataType::kInt8;
  c.groups = 2;
  c.stride = {2, 3};
  c.dilation = {2, 1};
  c.pad = {1, 0};
  c.pad_end = {3, 0};
  c.x_layout = Packed::kChannelsLast;
  c.y_layout = Dims{1000, 100, 10, 2};
  const Problem problem = Problem::Create(c).value();
  EXPECT_THAT(problem.x().strides(), ElementsAre(360, 1, 40, 4));
  EXPECT_THAT(problem.w().lengths(), ElementsAre(6, 2, 3, 2));
  EXPECT_THAT(problem.w().strides(), ElementsAre(12, 6, 2, 1));
  EXPECT_THAT(problem.y().lengths(), ElementsAre(2, 6, 5, 3));
  EXPECT_EQ(problem.x().bytes(), 720);
  EXPECT_EQ(problem.y().type(), DataType::kInt32);
  EXPECT_EQ(problem.y().size(), 1000 + 500 + 40 + 4 + 1);
  EXPECT_EQ(problem.y().bytes(), 4 * problem.y().size());
}

TEST(ProblemTest, TransposedHasItsOwnWeightsAndOutput) {
  Convolution c = Valid();
  c.transposed = true;
  c.groups = 2;
  c.stride = {2};
  c.pad = {1};
  c.output_pad = {1, 0};
  const Problem problem = Problem::Create(c).value();
  EXPECT_THAT(problem.w().lengths(), ElementsAre(4, 3, 3, 2));
  EXPECT_THAT(problem.y().lengths(), ElementsAre(2, 6, 18, 18));
}

TEST(ProblemTest, AnOversizedFilterGivesOneOutput) {
  Convolution c = Valid();
  c.filter = {30, 11};
  const Problem problem = Problem::Create(c).value();
  EXPECT_THAT(problem.y().lengths(), ElementsAre(2, 6, 1, 1));
}

TEST(ProblemTest, IgnoresTheStrideOfALengthOfOne) {
  Convolution c = Valid();
  c.batch = 1;
  c.x_layout = Dims{-7, 90, 10, 1};
  EXPECT_EQ(Problem::Create(c).value().x().size(), 360);
}

TEST(ProblemTest, ANegativePaddingCropsXOrExtendsATransposedY) {
  Convolution c = Valid();
  c.pad = {-2, 1};
  c.pad_end = {-4, -3};
  EXPECT_THAT(Problem::Create(c).value().y().lengths(),
              ElementsAre(2, 6, 1, 7));
  c.transposed = true;
  EXPECT_THAT(Problem::Create(c).value().y().lengths(),
              ElementsAre(2, 6, 17, 13));
}

TEST(ProblemTest, TheDilationAllowsOutputPaddingToo) {
  Convolution c = Valid();
  c.transposed = true;
  c.dilation = {3};
  c.output_pad = {2, 1};
  EXPECT_THAT(Problem::Create(c).value().y().lengths(),
              ElementsAre(2, 6, 17, 14));
  c.output_pad = {3};
  EXPECT_TRUE(Fails(Problem::Create(c), "or the dilation, 3"));
}

TEST(ProblemTest, OnlyTheTensorThatIsWrittenMustNotOverlapItself) {
  for (const bool transposed : {false, true}) {
    for (const auto& [layout, writer] :
         {std::pair(&Convolution::x_layout, Direction::kBackwardData),
          {&Convolution::w_layout, Direction::kBackwardWeights},
          {&Convolution::y_layout, Direction::kForward}}) {
      for (const int direction : {0, 1, 2}) {
        Convolution c = Valid();
        c.transposed = transposed;
        c.direction = static_cast<Direction>(direction);
        c.*layout = Dims{0, 1, 1, 1};
        EXPECT_EQ(Problem::Create(c).ok(), c.direction != writer);
      }
    }
  }
  Convolution c = Valid();
  c.x_layout = Dims{0, 0, 1, 1};
  EXPECT_EQ(Problem::Create(c).value().x().size(), 8 + 9 + 1);
}

TEST(ProblemTest, AnEmptyTensorHasNoBytes) {
  Convolution c = Valid();
  c.in_channels = 0;
  const Problem no_channels = Problem::Create(c).value();
  EXPECT_EQ(no_channels.x().bytes(), 0);
  EXPECT_EQ(no_channels.w().bytes(), 0);
  EXPECT_EQ(no_channels.y().size(), 2 * 6 * 7 * 9);

  // The padding alone may have room for the filter.
  c = Valid();
  c.input = {0, 0};
  c.pad = {1};
  const Problem no_pixels = Problem::Create(c).value();
  EXPECT_THAT(no_pixels.y().lengths(), ElementsAre(2, 6, 0, 1));
  EXPECT_EQ(no_pixels.y().bytes(), 0);
}

TEST(ProblemTest, NamesTheFieldAndValueThatIsWrong) {
  using Change = std::function<void(Convolution&)>;
  const std::pair<std::string_view, Change> cases[] = {
      {"batch is -1", [](Convolution& c) { c.batch = -1; }},
      {"groups is -1", [](Convolution& c) { c.groups = -1; }},
      {"out_channels is -1", [](Convolution& c) { c.out_channels = -1; }},
      {"out_channels is 6, which does not divide into 4",
       [](Convolution& c) { c.groups = 4; }},
      {"input has 0 sizes", [](Convolution& c) { c.input = {}; }},
      {"input has 4 sizes", [](Convolution& c) { c.input = {1, 1, 1, 1}; }},
      {"filter has 0 values", [](Convolution& c) { c.filter = {}; }},
      {"pad has 3 values", [](Convolution& c) { c.pad = {1, 1, 1}; }},
      {"input height is -1", [](Convolution& c) { c.input = {-1, 5}; }},
      {"stride width is 0", [](Convolution& c) { c.stride = {1, 0}; }},
      {"dilation height is 0", [](Convolution& c) { c.dilation = {0}; }},
      {"pad width is 0 + -9, which crops the input's 10 to less",
       [](Convolution& c) { c.pad_end = {0, -9}; }},
      {"overflow: the height", [](Convolution& c) { c.pad = {-kMax - 1}; }},
      {"overflow: the height",
       [](Convolution& c) {
         c.transposed = true;
         c.pad = {-kMax};
       }},
      {"not transposed", [](Convolution& c) { c.output_pad = {1}; }},
      {"less than the stride, 1",
       [](Convolution& c) {
         c.transposed = true;
         c.output_pad = {1};
       }},
      {"the transposed output height is -1",
       [](Convolution& c) {
         c.transposed = true;
         c.pad = {6};
       }},
      {"type is int32", [](Convolution& c) { c.type = DataType::kInt32; }},
      {"int8 is forward only",
       [](Convolution& c) {
         c.type = DataType::kInt8;
         c.direction = Direction::kBackwardData;
       }},
      {"x_layout has 3 strides",
       [](Convolution& c) { c.x_layout = Dims{90, 10, 1}; }},
      {"the stride 9 must be at least 10",
       [](Convolution& c) {
         c.direction = Direction::kBackwardData;
         c.x_layout = Dims{360, 90, 9, 1};
       }},
      {"the stride 0 must be at least 1",
       [](Convolution& c) {
         c.direction = Direction::kBackwardWeights;
         c.w_layout = Dims{24, 6, 2, 0};
       }},
      {"the stride -1 must be at least 0",
       [](Convolution& c) { c.w_layout = Dims{24, 6, 2, -1}; }},
      {"overflow: x is",
       [](Convolution& c) {
         c.input = {1L << 32, 1L << 32};
         c.x_layout = Dims{0, 0, 0, 0};
       }},
      {"overflow: x is 2x4x4294967296x4294967296",
       [](Convolution& c) { c.input = {1L << 32, 1L << 32}; }},
      {"overflow: x is",
       [](Convolution& c) { c.x_layout = Dims{kMax, 90, 10, 1}; }},
      {"overflow: x is", [](Convolution& c) { c.batch = kMax; }},
      {"overflow: the height", [](Convolution& c) { c.pad = {kMax}; }},
      {"overflow: the height", [](Convolution& c) { c.dilation = {kMax}; }},
      {"overflow: the height",
       [](Convolution& c) {
         c.transposed = true;
         c.stride = {kMax};
       }},
      {"multiply-adds",
       [](Convolution& c) {
         c.batch = c.in_channels = c.out_channels = 1 << 20;
       }},
  };
  for (const auto& [message, change] : cases) {
    Convolution c = Valid();
    change(c);
    EXPECT_TRUE(Fails(Problem::Create(c), message)) << message;
  }
}

tables::Key KeyOf(const Convolution& c) {
  return internal::TableKeyOf(Problem::Create(c).value());
}

TEST(TableKeyTest, BackwardSwapsXAndYAndTwoDimensionsZeroTheDepthStride) {
  Convolution c = {.direction = Direction::kBackwardData,
                   .type = DataType::kFp16,
                   .batch = 43,
                   .in_channels = 3,
                   .out_channels = 64,
                   .input = {224, 223},
                   .filter = {7},
                   .stride = {2},
                   .pad = {3},
                   .x_layout = Packed::kChannelsLast};
  const auto key = [](std::string_view text) {
    return tables::ParsePerfDbKey(text).value();
  };
  EXPECT_EQ(KeyOf(c),
            key("2x64x112x112x1x7x7x1x3x43x3x3x0x2x2x0x1x1x0x0x1xNCHWxFP16xB"));
  c.direction = Direction::kBackwardWeights;
  EXPECT_EQ(KeyOf(c),
            key("2x64x112x112x1x7x7x1x3x43x3x3x0x2x2x0x1x1x0x0x1xNCHWxFP16xW"));
  c.direction = Direction::kForward;
  EXPECT_EQ(KeyOf(c),
            key("2x3x224x223x1x7x7x1x64x43x3x3x0x2x2x0x1x1x0x0x1xNHWCxFP16xF"));
  c.x_layout = Dims{3L * 224 * 223, 1, 3L * 223, 3};
  EXPECT_EQ(KeyOf(c).layout, tables::KeyLayout::kChannelsLast);
  // A transposed forward pass is filed as backward data, under its own input.
  c.transposed = true;
  EXPECT_EQ(KeyOf(c),
            key("2x3x224x223x1x7x7x1x64x43x3x3x0x2x2x0x1x1x0x0x1xNHWCxFP16xB"));
}

TEST(TargetTest, ParsesNamesAndCuCounts) {
  EXPECT_EQ(Target::Parse("cpu").value(), Target::Cpu());
  EXPECT_FALSE(Target::Parse("avx512")->is_gpu());
  EXPECT_EQ(Target::Parse("gfx1151")->compute_units(), 40);
  const Target target = Target::Parse("gfx942@228").value();
  EXPECT_EQ(target.architecture(), "gfx942");
  EXPECT_EQ(target.compute_units(), 228);
  EXPECT_TRUE(
      Fails(Target::Parse("sse"), "'sse'; it must be one of cpu, portable"));
  for (const char* name : {"avx2@4", "gfx942@0", "gfx942@", "gfx942@9x"}) {
    EXPECT_TRUE(Fails(Target::Parse(name), "CU count")) << name;
  }
}

TEST(TargetTest, CpuAgreesWithTheCompilersDetection) {
  const bool avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 =
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw");
  std::string_view expected = "portable";
  if (avx2) expected = __builtin_cpu_supports("avxvnni") ? "avx_vnni" : "avx2";
  if (avx512) {
    expected = __builtin_cpu_supports("avx512vnni") ? "avx512_vnni" : "avx512";
  }
  if (__builtin_cpu_supports("avx512bf16") && __builtin_cpu_is("amd")) {
    expected = "avx512_bf16";
  }
  EXPECT_EQ(Target::Cpu().architecture(), expected);
}

}  // namespace
}  // namespace kiln::test

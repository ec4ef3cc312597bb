// The GPU's cost model must not claim more than has been measured.

#include "lib/gpu/cost_model.h"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <vector>

#include "gtest/gtest.h"
#include "kernels/gpu/architecture.h"
#include "kernels/gpu/family.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/dispatch/solver.h"

namespace kiln::internal {
namespace {

double Nanoseconds(const Convolution& layer, std::string_view target,
                   const Policy& policy = {}) {
  return static_cast<double>(
      Access::ChoiceOf(
          Plan::Create(layer, Target::Parse(target).value(), policy).value())
          .cost);
}

// From a matrix-vector product to a large square GEMM, and depthwise layers.
std::vector<Convolution> Layers() {
  std::vector<Convolution> layers;
  for (const DataType type : {DataType::kFp32, DataType::kBf16}) {
    for (const int64_t channels : {8, 64, 512, 8192}) {
      for (const int64_t filters : {8, 64, 512, 8192}) {
        for (const int64_t groups : {int64_t{1}, std::min(channels, filters)}) {
          layers.push_back({.type = type,
                            .batch = 64,
                            .in_channels = channels,
                            .out_channels = filters,
                            .groups = groups,
                            .input = {128, 128},
                            .filter = {1},
                            .x_layout = Packed::kChannelsLast,
                            .w_layout = Packed::kChannelsLast,
                            .y_layout = Packed::kChannelsLast});
        }
      }
    }
  }
  return layers;
}

struct FastestGemm {
  std::string_view target;
  double teraflops;
  int64_t lds_bytes_per_clock;  // With no bank conflicts.
};

// HipKittens' bf16 GEMM, as its authors measured it.
constexpr FastestGemm kFastestGemms[] = {{"gfx942", 749, 128},
                                         {"gfx950", 1610, 256}};

// Its step is 256 x 256 x 64, and each of its 8 waves has 128 x 64 sums. It is
// charged the instructions that Kiln's kernel would need.
TEST(GpuCostModelTest, GivesTheFastestKnownGemmItsMeasuredRate) {
  constexpr int64_t kProducts = int64_t{256} * 256 * 64;
  constexpr int64_t kLoaded = int64_t{256 + 256} * 64 * 2;
  constexpr int64_t kRead = int64_t{8} * (128 + 64) * 64 * 2;
  constexpr int64_t kInstructions =
      int64_t{512} * 40 + (3 * kLoaded + 2 * kRead) / gpu::kChunkBytes;
  for (const auto& [target, measured, lds_bytes_per_clock] : kFastestGemms) {
    const gpu::Architecture& gpu = *gpu::FindArchitecture(target);
    const StepWork step = {
        .multiply = MultiplyClocks(gpu.family, DataType::kBf16, kProducts, 0),
        .vector = kInstructions / kVectorLanes,
        .lds = (kLoaded + kRead) / lds_bytes_per_clock,
        .cache = kLoaded / kCacheBytesPerClock};
    const double modelled =
        2e-6 * kProducts * gpu.compute_units * gpu.megahertz /
        static_cast<double>(step.Clocks(gpu.family, DataType::kBf16));
    EXPECT_LE(modelled, measured) << target;
    EXPECT_GE(modelled, 0.98 * measured) << target;
  }
}

TEST(GpuCostModelTest, NoGemmBeatsTheFastestKnown) {
  for (const FastestGemm& fastest : kFastestGemms) {
    double most = 0;
    for (const Convolution& c : Layers()) {
      const int64_t products =
          c.batch * 128 * 128 * c.out_channels * (c.in_channels / c.groups);
      most = std::max(
          most, 2e-3 * static_cast<double>(products) /
                    Nanoseconds(c, fastest.target, {.solver = "gpu_igemm"}));
    }
    EXPECT_LE(most, fastest.teraflops) << fastest.target;
    EXPECT_GE(most, fastest.teraflops / 3) << fastest.target;
  }
}

TEST(GpuCostModelTest, NoPlanGetsOverThreeQuartersOfTheNominalBandwidth) {
  for (const gpu::Architecture& gpu : gpu::kArchitectures) {
    double most = 0;
    for (const Convolution& layer : Layers()) {
      const auto bytes = static_cast<double>(
          TensorBytes(Access::ShapeOf(Problem::Create(layer).value())));
      most = std::max(most, bytes / Nanoseconds(layer, gpu.name));
    }
    EXPECT_LE(most, 0.75 * gpu.gigabytes_per_second) << gpu.name;
    // gfx1036's two CUs are too few to keep its memory busy.
    if (gpu.compute_units == 2) continue;
    EXPECT_GE(most, 0.5 * gpu.gigabytes_per_second) << gpu.name;
  }
}

TEST(GpuCostModelTest, TheShortestRunTakesAsLongAsMiopensShortest) {
  const Convolution layer = {
      .in_channels = 1, .out_channels = 1, .input = {1, 1}, .filter = {1}};
  for (const std::string_view target : {"gfx942", "gfx950"}) {
    EXPECT_NEAR(Nanoseconds(layer, target), 10'000, 1'500) << target;
  }
}

// Its four phases together have the nine taps of the forward pass, and each
// has as many rows as the forward pass.
TEST(GpuCostModelTest, EachPhaseIsChargedItsOwnTaps) {
  Convolution layer = {.type = DataType::kFp16,
                       .batch = 64,
                       .in_channels = 1024,
                       .out_channels = 1024,
                       .input = {64, 64},
                       .filter = {3},
                       .stride = {2},
                       .pad = {1},
                       .x_layout = Packed::kChannelsLast,
                       .w_layout = Packed::kChannelsLast,
                       .y_layout = Packed::kChannelsLast};
  const double forward = Nanoseconds(layer, "gfx942");
  layer.direction = Direction::kBackwardData;
  EXPECT_NEAR(Nanoseconds(layer, "gfx942") / forward, 1.1, 0.1);
}

}  // namespace
}  // namespace kiln::internal

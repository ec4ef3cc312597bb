// Holds the simulator's matrix instructions against what is known of the real
// ones. The lane layouts are held against tables made with AMD's matrix
// instruction calculator. Those are not part of Kiln: $KILN_MATRIX_LAYOUTS
// names their folder. Each row is matrix,row,col,lane,register,bit_lo,bit_hi.

#include "bench/simulator/matrix.h"

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "bench/reference/elements.h"
#include "gtest/gtest.h"
#include "kernels/gpu/family.h"
#include "kiln/internal/type_table.h"

namespace kiln::simulator {
namespace {

using enum DataType;
using enum gpu::Family;

struct Table {
  gpu::Family family;
  DataType type;
  const char* name;
};

// There are no tables of CDNA 4.
constexpr Table kTables[] = {
    {kCdna2, kFp32, "cdna2_wave64_v_mfma_f32_16x16x4f32"},
    {kCdna2, kFp16, "cdna2_wave64_v_mfma_f32_16x16x16f16"},
    {kCdna2, kBf16, "cdna2_wave64_v_mfma_f32_16x16x16bf16_1k"},
    {kCdna2, kInt8, "cdna2_wave64_v_mfma_i32_16x16x16i8"},
    {kCdna3, kFp32, "cdna3_wave64_v_mfma_f32_16x16x4_f32"},
    {kCdna3, kFp16, "cdna3_wave64_v_mfma_f32_16x16x16_f16"},
    {kCdna3, kBf16, "cdna3_wave64_v_mfma_f32_16x16x16_bf16"},
    {kCdna3, kInt8, "cdna3_wave64_v_mfma_i32_16x16x32_i8"},
    {kRdna3, kFp16, "rdna3_wave32_v_wmma_f32_16x16x16_f16"},
    {kRdna3, kBf16, "rdna3_wave32_v_wmma_f32_16x16x16_bf16"},
    {kRdna3, kInt8, "rdna3_wave32_v_wmma_i32_16x16x16_iu8"},
    {kRdna4, kFp16, "rdna4_wave32_v_wmma_f32_16x16x16_f16"},
    {kRdna4, kBf16, "rdna4_wave32_v_wmma_f32_16x16x16_bf16"},
    {kRdna4, kInt8, "rdna4_wave32_v_wmma_i32_16x16x16_iu8"},
};

TEST(MatrixTest, LayoutsAreTheCalculators) {
  const char* const folder = std::getenv("KILN_MATRIX_LAYOUTS");
  if (folder == nullptr) GTEST_SKIP() << "KILN_MATRIX_LAYOUTS is not set";
  for (const auto [family, type, name] : kTables) {
    SCOPED_TRACE(name);
    const MatrixInstruction instruction(family, type);
    std::ifstream file(std::string(folder) + "/" + name + ".csv");
    std::string line;
    ASSERT_TRUE(std::getline(file, line));
    int rows = 0;
    for (; std::getline(file, line); ++rows) {
      const std::vector<std::string> cells = absl::StrSplit(line, ',');
      const auto cell = [&](int i) { return std::stoi(cells.at(i)); };
      const int lane = cell(3);
      const int input = (32 * cell(4) + cell(5)) / (8 * internal::SizeOf(type));
      const bool is_a = cells[0] == "A";
      ASSERT_EQ(cell(is_a ? 1 : 2), lane % 16) << line;
      ASSERT_EQ(cell(is_a ? 2 : 1), cells[0] == "D"
                                        ? instruction.SumRowOf(lane, cell(4))
                                        : instruction.KOf(lane, input))
          << line;
    }
    EXPECT_EQ(rows, gpu::WaveSize(family) * (2 * instruction.lane_inputs() +
                                             instruction.lane_sums()));
  }
}

// sum + a[0] * b[0] + a[1] * b[1], from an instruction whose other inputs are
// 0.
float Dot(gpu::Family family, DataType type, float sum, std::array<double, 2> a,
          std::array<double, 2> b) {
  struct Lane {
    std::array<uint16_t, 16> a, b;
    std::array<float, 8> sums;
  };
  const MatrixInstruction instruction(family, type);
  std::vector<Lane> lanes(gpu::WaveSize(family));
  std::vector<MatrixRegisters> wave;
  for (Lane& lane : lanes) {
    for (int i = 0; i < instruction.lane_inputs(); ++i) {
      const size_t k = instruction.KOf(static_cast<int>(wave.size()), i);
      if (k >= a.size()) continue;
      reference::WriteElement(type, a[k], lane.a.data(), i);
      reference::WriteElement(type, b[k], lane.b.data(), i);
    }
    lane.sums.fill(sum);
    wave.push_back({lane.a.data(), lane.b.data(), lane.sums.data()});
  }
  EXPECT_FALSE(instruction.Execute(wave).has_value());
  return lanes[0].sums[0];
}

TEST(MatrixTest, OnlyRdna3IsInexactOnSmallIntegers) {
  for (const DataType type : {kFp16, kBf16}) {
    // This figure is the hardware's.
    EXPECT_EQ(Dot(kRdna3, type, -1, {3, 8}, {8, 4}), 55.0000038F);
    EXPECT_EQ(Dot(kRdna3, type, 1, {3, 8}, {8, 4}), 57);
    for (const gpu::Family family : {kCdna2, kCdna3, kCdna4, kRdna4}) {
      EXPECT_EQ(Dot(family, type, -1, {3, 8}, {8, 4}), 55);
    }
  }
}

TEST(MatrixTest, Rdna3TreatsInfinitiesAsIeeeDoes) {
  EXPECT_EQ(Dot(kRdna3, kFp16, 1, {INFINITY, 1}, {-2, 1}), -INFINITY);
  EXPECT_TRUE(std::isnan(Dot(kRdna3, kFp16, 1, {INFINITY, 1}, {0, 1})));
}

TEST(MatrixTest, OnlyCdna2FlushesSubnormalFp16) {
  for (const gpu::Family family : {kCdna2, kCdna3, kCdna4, kRdna3, kRdna4}) {
    EXPECT_EQ(Dot(family, kFp16, 0, {0x1p-15, 0}, {2, 0}),
              family == kCdna2 ? 0 : 0x1p-14);
    EXPECT_EQ(Dot(family, kFp16, 0, {0x1p-14, 0}, {2, 0}), 0x1p-13);
  }
}

}  // namespace
}  // namespace kiln::simulator

// Every tile, at and around its edges.

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/reference/guarded_buffer.h"
#include "gtest/gtest.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"

namespace kiln::cpu {
namespace {

// Small integers, which sum exactly in either type. The byte after them faults.
template <typename T>
class Values {
 public:
  Values(int64_t count, test::Random& random)
      : buffer_(reference::GuardedBuffer::Create(count * sizeof(T),
                                                 reference::Guard::kAfter)
                    .value()) {
    for (int64_t i = 0; i < count; ++i) {
      (*this)[i] = static_cast<T>(random.Between(-9, 9));
      if constexpr (std::is_integral_v<T>) {
        (*this)[i] += static_cast<T>(random.Between(-9, 9) << 16);
      }
    }
  }
  T& operator[](int64_t i) const {
    return reinterpret_cast<T*>(buffer_.data())[i];
  }
  Word* words() const { return reinterpret_cast<Word*>(buffer_.data()); }

 private:
  reference::GuardedBuffer buffer_;
};

float Times(float a, float b) { return a * b; }
int32_t Times(int32_t a, int32_t b) {
  return (a >> 16) * (b >> 16) +
         static_cast<int16_t>(a) * static_cast<int16_t>(b);
}

template <typename T>
void Check(void (*multiply)(const Product&), int64_t width, int64_t lanes,
           Product p) {
  test::Random random(p.rows * 1000 + p.columns);
  const int64_t padded = RoundUp(p.columns, lanes);
  const auto at = [&](int64_t lines, int64_t line, int64_t column) {
    return column / width * lines * width + line * width + column % width;
  };
  const auto size = [&](int64_t lines) {
    return lines == 0 ? 0 : at(lines, lines - 1, padded - 1) + 1;
  };
  std::vector<int64_t> row_offsets(p.rows);
  std::vector<int64_t> k_offsets(p.k);
  for (int64_t& offset : row_offsets) offset = random.Between(10, 30);
  for (int64_t& offset : k_offsets) offset = random.Between(-10, 10);
  const Values<T> a(41, random);
  const Values<T> b(size(p.k), random);
  const Values<T> sums(size(p.rows), random);

  std::vector<T> expected;
  for (int64_t i = 0; i < p.rows; ++i) {
    for (int64_t j = 0; j < p.columns; ++j) {
      T sum = p.accumulate ? sums[at(p.rows, i, j)] : 0;
      for (int64_t k = 0; k < p.k; ++k) {
        sum += Times(a[row_offsets[i] + k_offsets[k]], b[at(p.k, k, j)]);
      }
      expected.push_back(sum);
    }
  }
  p.a = a.words();
  p.row_offsets = row_offsets.data();
  p.k_offsets = k_offsets.data();
  p.b = {b.words(), width, p.k * width};
  p.sums = {sums.words(), width, p.rows * width};
  const std::vector<uintptr_t> addresses(p.k + 3);
  PrefetchQueue queue = {addresses.data(), addresses.data() + 3};
  p.prefetch = &queue;
  multiply(p);
  std::vector<T> actual(expected.size());
  for (int64_t i = 0; i < p.rows * p.columns; ++i) {
    actual[i] = sums[at(p.rows, i / p.columns, i % p.columns)];
  }
  ASSERT_EQ(actual, expected);
}

// Two filter rows, whose taps are as far apart as the rows or not.
template <typename T>
void Check(void (*kernel)(const DepthwiseArgs&), int64_t width, int64_t lanes,
           DepthwiseArgs s) {
  test::Random random(s.rows * 1000 + s.columns);
  const int64_t padded = RoundUp(s.columns, lanes);
  const DepthwiseArgs::FilterRow filter_rows[] = {{0, 0}, {13, width}};
  s.filter_rows = filter_rows;
  s.a_first = 2;
  s.a_row_step = 5;
  s.a_tap_step = s.rows % 2 == s.columns % 2 ? 3 : 5;
  s.b_first = width;
  s.b_tap_step = 2 * width;
  s.sum_step = 2 * width;
  const int64_t b_lines = 2 * s.taps + 1;
  const int64_t sum_lines = 2 * s.rows - 1;
  const auto at = [&](int64_t lines, int64_t line, int64_t column) {
    return column / width * lines * width + line * width + column % width;
  };
  const Values<T> a(
      15 + 5 * (s.rows - 1) + s.a_tap_step * (s.taps - 1) + padded, random);
  const Values<T> b(at(b_lines, b_lines - 1, padded - 1) + 1, random);
  const Values<T> sums(at(sum_lines, sum_lines - 1, padded - 1) + 1, random);
  std::vector<T> expected;
  for (int64_t i = 0; i < s.rows * s.columns; ++i) {
    const int64_t row = i / s.columns;
    const int64_t j = i % s.columns;
    T sum = s.accumulate ? sums[at(sum_lines, 2 * row, j)] : 0;
    for (const DepthwiseArgs::FilterRow& filter_row : filter_rows) {
      for (int64_t k = 0; k < s.taps; ++k) {
        sum +=
            Times(a[2 + filter_row.a_offset + 5 * row + s.a_tap_step * k + j],
                  b[at(b_lines, 1 + filter_row.b_offset / width + 2 * k, j)]);
      }
    }
    expected.push_back(sum);
  }
  s.a = a.words();
  s.b = {b.words(), width, b_lines * width};
  s.sums = {sums.words(), width, sum_lines * width};
  const std::vector<uintptr_t> addresses(3);
  PrefetchQueue queue = {addresses.data(), addresses.data() + 3};
  s.prefetch = &queue;
  kernel(s);
  std::vector<T> actual(expected.size());
  for (int64_t i = 0; i < s.rows * s.columns; ++i) {
    actual[i] = sums[at(sum_lines, 2 * (i / s.columns), i % s.columns)];
  }
  ASSERT_EQ(actual, expected);
}

void CheckTile(OperandFormat format, const TileKernels& kernels, int64_t lanes,
               int64_t rows, int64_t columns) {
  const Tile& tile = kernels.tile;
  for (const int64_t k : {0, 1, 2, 5}) {
    SCOPED_TRACE(absl::StrFormat("tile %dx%d on %dx%dx%d", tile.rows,
                                 tile.columns, rows, columns, k));
    Product product = {};
    DepthwiseArgs depthwise = {};
    depthwise.rows = product.rows = rows;
    depthwise.columns = product.columns = columns;
    depthwise.taps = product.k = k;
    depthwise.accumulate = product.accumulate = (rows + columns + k) % 2 == 0;
    switch (format) {
      case OperandFormat::kFp32:
        Check<float>(kernels.multiply, tile.columns, lanes, product);
        Check<float>(kernels.depthwise, tile.columns, lanes, depthwise);
        break;
      case OperandFormat::kInt16Pairs:
        Check<int32_t>(kernels.multiply, tile.columns, lanes, product);
        Check<int32_t>(kernels.depthwise, tile.columns, lanes, depthwise);
        break;
    }
  }
}

void CheckEdges(OperandFormat format, const TileKernels& kernels,
                int64_t lanes) {
  for (int64_t rows = 1; rows <= kernels.tile.rows + 1; ++rows) {
    for (int64_t whole = 0; whole <= kernels.tile.columns + lanes;
         whole += lanes) {
      CheckTile(format, kernels, lanes, rows, std::max<int64_t>(whole, 2));
      CheckTile(format, kernels, lanes, rows, whole + 1);
      if (testing::Test::HasFailure()) return;
    }
  }
}

TEST(MultiplyTest, EveryTileAndEdgeIsExact) {
  for (const test::Machine& machine : test::Machines()) {
    SCOPED_TRACE(machine);
    const InstructionSet& set = *machine.kernels->instruction_set;
    for (const OperandFormatInfo& info : kOperandFormats) {
      SCOPED_TRACE(info.name);
      for (const Tile& tile : set.tiles_for(info.format)) {
        CheckEdges(info.format,
                   machine.kernels->kernels_for(info.format).for_tile(tile),
                   set.lanes);
      }
    }
  }
}

}  // namespace
}  // namespace kiln::cpu

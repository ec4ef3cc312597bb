// Every tile, at and around its edges.

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <vector>

#include "absl/strings/str_format.h"
#include "gtest/gtest.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "tests/reference/guarded_buffer.h"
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
  std::vector<int64_t> depth_offsets(p.depth);
  for (int64_t& offset : row_offsets) offset = random.Between(10, 30);
  for (int64_t& offset : depth_offsets) offset = random.Between(-10, 10);
  const Values<T> a(40 + (p.a_has_columns ? padded : 1), random);
  const Values<T> b(size(p.depth), random);
  const Values<T> sums(size(p.rows), random);

  std::vector<T> expected;
  for (int64_t i = 0; i < p.rows; ++i) {
    for (int64_t j = 0; j < p.columns; ++j) {
      T sum = p.accumulate ? sums[at(p.rows, i, j)] : 0;
      for (int64_t k = 0; k < p.depth; ++k) {
        sum += Times(
            a[row_offsets[i] + depth_offsets[k] + (p.a_has_columns ? j : 0)],
            b[at(p.depth, k, j)]);
      }
      expected.push_back(sum);
    }
  }
  p.a = a.words();
  p.row_offsets = row_offsets.data();
  p.depth_offsets = depth_offsets.data();
  p.b = {b.words(), width, p.depth * width};
  p.sums = {sums.words(), width, p.rows * width};
  const std::vector<uintptr_t> lines(p.depth + 3);
  LineQueue queue = {lines.data(), lines.data() + 3};
  p.lookahead = &queue;
  multiply(p);
  std::vector<T> actual(expected.size());
  for (int64_t i = 0; i < p.rows * p.columns; ++i) {
    actual[i] = sums[at(p.rows, i / p.columns, i % p.columns)];
  }
  ASSERT_EQ(actual, expected);
}

void CheckTile(const Tile& tile, int64_t lanes, int64_t rows, int64_t columns) {
  for (const int64_t depth : {0, 1, 2, 5}) {
    for (const bool a_has_columns : {false, true}) {
      SCOPED_TRACE(absl::StrFormat("tile %dx%d on %dx%dx%d, a_has_columns %d",
                                   tile.rows, tile.columns, rows, columns,
                                   depth, a_has_columns));
      Product product = {};
      product.rows = rows;
      product.columns = columns;
      product.depth = depth;
      product.accumulate = (rows + columns + depth) % 2 == 0;
      product.a_has_columns = a_has_columns;
      Check<float>(tile.multiply_fp32, tile.columns, lanes, product);
      Check<int32_t>(tile.multiply_int32, tile.columns, lanes, product);
    }
  }
}

TEST(MultiplyTest, EveryTileAndEdgeIsExact) {
  for (const test::Machine& machine : test::Machines()) {
    SCOPED_TRACE(machine);
    const int64_t lanes = machine.kernels->lanes;
    for (const Tile& tile : machine.kernels->tiles) {
      for (int64_t rows = 1; rows <= tile.rows + 1; ++rows) {
        for (int64_t whole = 0; whole <= tile.columns + lanes; whole += lanes) {
          CheckTile(tile, lanes, rows, std::max<int64_t>(whole, 2));
          CheckTile(tile, lanes, rows, whole + 1);
          if (HasFailure()) return;
        }
      }
    }
  }
}

}  // namespace
}  // namespace kiln::cpu

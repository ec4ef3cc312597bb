// Every tile, at and around its edges.

#include "kernels/cpu/multiply.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/reference/guarded_buffer.h"
#include "gtest/gtest.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kiln/internal/type_table.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"

namespace kiln::cpu {
namespace {

// The slots of a word.
using Values = std::array<int32_t, 4>;

uint32_t Encode(OperandFormat format, const Values& values) {
  const int bits = 32 / InfoOf(format).slots;
  uint64_t word = 0;
  for (int i = 0; i < InfoOf(format).slots; ++i) {
    const uint64_t slot =
        IsFloat(InfoOf(format).sum)
            ? std::bit_cast<uint32_t>(static_cast<float>(values[i])) >>
                  (32 - bits)
            : values[i] & ((uint64_t{1} << bits) - 1);
    word |= slot << i * bits;
  }
  return static_cast<uint32_t>(word);
}

// Words of whole numbers from -128 to 127, which every format holds and sums
// exactly. The byte after them faults.
class Operand {
 public:
  Operand(OperandFormat format, uint32_t flip, int64_t count,
          test::Random& random)
      : buffer_(reference::GuardedBuffer::Create(count * sizeof(Word),
                                                 reference::Guard::kAfter)
                    .value()),
        values_(count) {
    for (int64_t i = 0; i < count; ++i) {
      std::generate_n(values_[i].begin(), InfoOf(format).slots, [&] {
        return static_cast<int32_t>(random.Between(-128, 127));
      });
      words()[i] = std::bit_cast<Word>(Encode(format, values_[i]) ^ flip);
    }
  }

  const Values& operator[](int64_t i) const { return values_[i]; }
  Word* words() const { return reinterpret_cast<Word*>(buffer_.data()); }

 private:
  reference::GuardedBuffer buffer_;
  std::vector<Values> values_;
};

struct Case {
  bool is_lanewise;
  int64_t rows;
  int64_t lanes;
  int64_t columns;  // 1 unless it is lane-wise.
  int64_t steps;
};

// The sums have no gaps, so a store to a lane too many changes another sum, or
// faults.
void Check(const KernelSet& kernels, OperandFormat format, const Tile& tile,
           const Case& c) {
  SCOPED_TRACE(absl::StrFormat(
      "%s %dx%d, lane-wise %d: %d rows, %d lanes, %d columns, %d steps",
      InfoOf(format).name, tile.rows, tile.columns, c.is_lanewise, c.rows,
      c.lanes, c.columns, c.steps));
  test::Random random(c.rows * 1000 + c.lanes);
  const int64_t padded = RoundUp(c.lanes, kernels.lanes);
  std::vector<Row> rows(c.rows);
  std::vector<Step> steps(c.steps);
  for (int64_t i = 0; i < c.rows; ++i) {
    rows[i] = {random.Between(10, 30), i * c.columns * c.lanes};
  }
  for (int64_t k = 0; k < c.steps; ++k) {
    steps[k] = {random.Between(-10, 10), k * c.columns * padded};
  }
  const Operand a(format, InfoOf(format).flip,
                  40 + (c.is_lanewise ? padded : 1), random);
  const Operand b(format, 0, c.steps * c.columns * padded, random);
  const int64_t count = c.rows * c.columns * c.lanes;
  const Operand sums(OperandFormat::kFp32, 0, count, random);
  const bool accumulates = random.OneIn(2);
  const auto as_sum = [&](int32_t value) {
    return IsFloat(InfoOf(format).sum)
               ? std::bit_cast<int32_t>(static_cast<float>(value))
               : value;
  };

  std::vector<int32_t> expected(count);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t lane = i % c.lanes;
    const int64_t column = i / c.lanes % c.columns;
    const Row& row = rows[i / c.lanes / c.columns];
    int32_t sum = accumulates ? sums[i][0] : 0;
    for (const Step& step : steps) {
      const Values& left = a[row.a + step.a + (c.is_lanewise ? lane : 0)];
      const Values& right = b[step.b + column * padded + lane];
      for (int slot = 0; slot < 4; ++slot) sum += left[slot] * right[slot];
    }
    sums.words()[i] = std::bit_cast<Word>(as_sum(sums[i][0]));
    expected[i] = as_sum(sum);
  }

  const std::vector<uintptr_t> addresses(c.steps + 3);
  PrefetchQueue queue = {addresses.data(), addresses.data() + 3};
  Product product = {a.words(), b.words(), sums.words(), rows.data(),
                     steps,     &queue,    accumulates};
  product.zero = InfoOf(format).flip;
  const Multiplier multiplier(kernels, format, tile);
  if (c.is_lanewise) {
    multiplier.Lanewise(product, c.rows, c.lanes,
                        {c.columns, {0, padded, c.lanes}}, {});
  } else {
    multiplier.Broadcast(product, c.rows, c.lanes,
                         {0, tile.columns, tile.columns}, {});
  }
  std::vector<int32_t> actual(count);
  std::memcpy(actual.data(), sums.words(), count * sizeof(Word));
  ASSERT_EQ(actual, expected);
}

void CheckEdges(const KernelSet& kernels, OperandFormat format,
                const Tile& tile) {
  const int64_t lanes = kernels.lanes;
  for (int64_t rows = 1; rows <= tile.rows + 1; ++rows) {
    for (int64_t vectors = 1; vectors <= tile.columns / lanes + 1; ++vectors) {
      for (const int64_t spare : {int64_t{0}, int64_t{1}, lanes - 1}) {
        const int64_t steps = (rows + vectors + spare) % 7;
        Check(kernels, format, tile,
              {false, rows, vectors * lanes - spare, 1, steps});
        if (!InfoOf(format).dot_product_of.has_value()) {
          Check(kernels, format, tile,
                {true, rows, 2 * lanes - spare, vectors, steps});
        }
        if (testing::Test::HasFailure()) return;
      }
    }
  }
}

TEST(MultiplyTest, EveryTileAndEdgeIsExact) {
  for (const test::Machine& machine : test::Machines()) {
    SCOPED_TRACE(machine);
    const InstructionSet& set = *machine.kernels->instruction_set;
    for (const OperandFormatInfo& info : kOperandFormats) {
      if (!set.Has(info.format)) continue;
      for (const Tile& tile : set.tiles) {
        CheckEdges(*machine.kernels, info.format, tile);
      }
    }
  }
}

// Three steps of one row and one vector, on any bits at all.
std::array<uint32_t, kMaxLanes> DotProduct(
    const KernelSet& kernels,
    const std::array<uint32_t, 3 + 3 * kMaxLanes>& bits) {
  std::array<uint32_t, kMaxLanes> sums;
  const Row row = {};
  const std::array<Step, 3> steps = {
      {{0, 3}, {1, 3 + kMaxLanes}, {2, 3 + 2 * kMaxLanes}}};
  const std::array<uintptr_t, 3> addresses = {};
  PrefetchQueue queue = {addresses.data(), addresses.data()};
  const auto* const words = reinterpret_cast<const Word*>(bits.data());
  Multiplier(kernels, OperandFormat::kBf16Pairs, kAvx512Tiles[0])
      .Broadcast({words, words, reinterpret_cast<Word*>(sums.data()), &row,
                  steps, &queue, false, true},
                 1, kMaxLanes, {}, {});
  return sums;
}

TEST(MultiplyTest, TheBf16EmulationHasTheInstructionsBits) {
  const auto native =
      std::ranges::find(test::Machines(), "avx512_bf16", &test::Machine::name);
  if (native == test::Machines().end()) {
    GTEST_SKIP() << "this CPU lacks AVX512-BF16";
  }
  test::Random random(1);
  for (int i = 0; i < 20000; ++i) {
    // Exponents that are close enough to cancel: ordinary ones, those whose
    // products underflow or overflow, and subnormals, infinities and NaNs.
    const int64_t exponent = random.OneOf({127, 64, 60, 190, 2, 253});
    const auto half = [&] {
      return static_cast<uint32_t>(random.Between(0, 1) << 15 |
                                   (exponent + random.Between(-2, 2)) << 7 |
                                   random.Between(0, 127));
    };
    std::array<uint32_t, 3 + 3 * kMaxLanes> bits;
    std::ranges::generate(bits, [&] { return half() << 16 | half(); });
    if (random.OneIn(2)) bits[0] = bits[1] = 0x3f804000;  // 1 and 2.
    ASSERT_EQ(DotProduct(*native->kernels, bits),
              DotProduct(*test::EmulatedMachine().kernels, bits));
  }
}

}  // namespace
}  // namespace kiln::cpu

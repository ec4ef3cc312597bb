// Each of the movers' ways of copying, against plain loops.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/reference/elements.h"
#include "bench/reference/guarded_buffer.h"
#include "gtest/gtest.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kiln/data_type.h"
#include "kiln/internal/type_table.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"

namespace kiln::cpu {
namespace {

using reference::GuardedBuffer;

// Three loops, each of which lies anywhere in the order of each side's memory,
// with or without gaps.
struct RandomBox {
  // The tensor's fastest stride is `unit`.
  RandomBox(test::Random& random, int64_t unit) {
    for (CopyLoop& loop : all) {
      loop.count = random.OneOf({1, 2, 3, 4, 5, 8, 9, 16, 17, 35});
    }
    const auto lay_out = [&](int64_t CopyLoop::* stride, int64_t next) {
      int64_t last = 0;
      std::ranges::rotate(all, all.begin() + random.Between(0, 2));
      for (CopyLoop& loop : all) {
        if (random.OneIn(5)) next += unit;
        loop.*stride = next;
        last += (loop.count - 1) * next;
        next *= loop.count;
      }
      return last + 1;
    };
    elements = lay_out(&CopyLoop::tensor_stride, unit);
    words = lay_out(&CopyLoop::word_stride, 1);
    for (const CopyLoop& loop : all) loops.Add(loop);
  }

  // Calls `visit(element, word)`.
  template <typename Visitor>
  void ForEach(Visitor visit) const {
    const auto& [x, y, z] = all;
    for (int64_t n = 0; n < x.count * y.count * z.count; ++n) {
      const int64_t i = n % x.count;
      const int64_t j = n / x.count % y.count;
      const int64_t k = n / x.count / y.count;
      visit(i * x.tensor_stride + j * y.tensor_stride + k * z.tensor_stride,
            i * x.word_stride + j * y.word_stride + k * z.word_stride);
    }
  }

  std::array<CopyLoop, 3> all;
  CopyLoops loops;
  int64_t elements;
  int64_t words;
};

// Whole numbers that every type holds, next to a page that faults.
GuardedBuffer RandomElements(test::Random& random, DataType type,
                             int64_t count) {
  GuardedBuffer buffer =
      GuardedBuffer::Create(count * SizeOf(type),
                            static_cast<reference::Guard>(random.Between(1, 2)))
          .value();
  for (int64_t i = 0; i < count; ++i) {
    reference::WriteElement(
        type, static_cast<double>(random.Between(-128, 127)), buffer.data(), i);
  }
  return buffer;
}

uint32_t ExpectedWord(Elements from, OperandFormat format, const Slots& slots) {
  const int bits = 32 / InfoOf(format).slots;
  uint32_t word = slots.flip;
  for (int i = 0; i < slots.count; ++i) {
    uint32_t wide = 0;
    reference::WriteElement(
        InfoOf(format).sum,
        reference::ReadElement(from.type, from.first, i * slots.stride), &wide,
        0);
    word ^=
        (IsFloat(from.type) ? wide >> (32 - bits) : wide & ((1U << bits) - 1))
        << i * bits;
  }
  return word;
}

void CheckLoad(const KernelSet& kernels, DataType type, OperandFormat format,
               test::Random& random) {
  const int32_t most = InfoOf(format).slots;
  const bool has_neighbours = most > 1 && random.OneIn(2);
  const RandomBox box(random, has_neighbours ? most : 1);
  const Slots slots = {
      random.OneIn(3) ? static_cast<int32_t>(random.Between(1, most)) : most,
      has_neighbours ? 1 : box.elements,
      random.OneIn(2) ? InfoOf(format).flip : 0};
  const GuardedBuffer tensor = RandomElements(
      random, type, box.elements + (slots.count - 1) * slots.stride);
  const GuardedBuffer words =
      RandomElements(random, DataType::kInt32, box.words);
  const auto* const first = reinterpret_cast<const uint32_t*>(words.data());
  std::vector<uint32_t> expected(first, first + box.words);
  const Elements from = {type, tensor.data()};
  box.ForEach([&](int64_t element, int64_t word) {
    expected[word] = ExpectedWord(from + element, format, slots);
  });
  LoadBox(kernels, from, box.loops, format, slots,
          reinterpret_cast<Word*>(words.data()));
  ASSERT_TRUE(std::equal(expected.begin(), expected.end(), first));
}

void CheckStore(const KernelSet& kernels, DataType type, test::Random& random) {
  const RandomBox box(random, 1);
  const GuardedBuffer tensor = RandomElements(random, type, box.elements);
  const GuardedBuffer words = RandomElements(random, SumType(type), box.words);
  std::vector<std::byte> expected(tensor.bytes().begin(), tensor.bytes().end());
  box.ForEach([&](int64_t element, int64_t word) {
    reference::WriteElement(
        type, reference::ReadElement(SumType(type), words.data(), word),
        expected.data(), element);
  });
  StoreBox(kernels, reinterpret_cast<const Word*>(words.data()), box.loops,
           type, tensor.data());
  ASSERT_TRUE(std::ranges::equal(tensor.bytes(), expected));
}

TEST(CopyTest, RandomBoxesTouchExactlyTheirElements) {
  for (const test::Machine& machine : test::Machines()) {
    if (machine.kernels->own_movers == nullptr) continue;
    for (const DataType type : test::OperandTypes()) {
      for (uint64_t seed = 0; seed < 600 && !HasFailure(); ++seed) {
        SCOPED_TRACE(absl::StrFormat("%s, %s, seed %d", machine.name,
                                     internal::Name(type), seed));
        test::Random random(seed);
        CheckLoad(*machine.kernels, type, FormatFor(type), random);
        CheckLoad(*machine.kernels, type,
                  DotProductFormatFor(type).value_or(FormatFor(type)), random);
        CheckStore(*machine.kernels, internal::OutputType(type), random);
      }
    }
  }
}

}  // namespace
}  // namespace kiln::cpu

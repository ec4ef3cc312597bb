// Every kernel that this machine can run, on one thread, with its data in
// cache. Names spell the operation, the type, the tile and the instruction set.

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/rates.h"
#include "benchmark/benchmark.h"
#include "kernels/cpu/kernel_set.h"
#include "kiln/target.h"
#include "lib/cpu/cpu_solver.h"
#include "tests/reference/guarded_buffer.h"

namespace kiln::bench {
namespace {

using cpu::Element;

// One strip of a default block.
constexpr int64_t kRows = 48;
constexpr int64_t kColumns = 192;
constexpr int64_t kDepth = 288;

// Page-aligned memory, large enough for any operand here. Each element is a
// normal number in every type.
class Memory {
 public:
  Memory() {
    for (std::byte& byte : buffer_.bytes()) byte = std::byte{0x3c};
  }
  cpu::Word* words() const {
    return reinterpret_cast<cpu::Word*>(buffer_.data());
  }

 private:
  reference::GuardedBuffer buffer_ =
      reference::GuardedBuffer::Create(1 << 20, reference::Guard::kNone)
          .value();
};

std::vector<int64_t> Multiples(int64_t count, int64_t step) {
  std::vector<int64_t> values(count);
  for (int64_t i = 0; i < count; ++i) values[i] = i * step;
  return values;
}

void Multiply(benchmark::State& state, void (*multiply)(const cpu::Product&),
              int64_t width, bool a_has_columns) {
  const Memory a;
  const Memory b;
  const Memory sums;
  // With columns, A is a window that slides by one element from row to row.
  const std::vector<int64_t> rows =
      Multiples(kRows, a_has_columns ? kColumns + 16 : kDepth + 16);
  const std::vector<int64_t> depth =
      Multiples(kDepth, a_has_columns ? kColumns + 16 : 1);
  const int64_t a_words =
      a_has_columns ? (kRows + kDepth) * kColumns : kRows * kDepth;
  const std::vector<uintptr_t> lines(kDepth,
                                     reinterpret_cast<uintptr_t>(a.words()));
  cpu::LineQueue queue = {lines.data(), lines.data()};
  const cpu::Product product = {.a = a.words(),
                                .row_offsets = rows.data(),
                                .depth_offsets = depth.data(),
                                .b = {b.words(), width, kDepth * width},
                                .sums = {sums.words(), width, kRows * width},
                                .rows = kRows,
                                .columns = kColumns,
                                .depth = kDepth,
                                .accumulate = false,
                                .a_has_columns = a_has_columns,
                                .lookahead = &queue};
  for ([[maybe_unused]] auto iteration : state) multiply(product);
  SetRates(
      state, 2.0 * kRows * kColumns * kDepth,
      4 * static_cast<double>(a_words + kDepth * kColumns + kRows * kColumns));
}

enum class Move : uint8_t { kCopy, kPack, kStore };

void MoveMatrix(benchmark::State& state, const cpu::KernelSet* kernels,
                Element element, Move move, bool transposes) {
  const Memory tensor;
  const Memory words;
  const cpu::Movers& movers = kernels->movers_for(element);
  const std::vector<int64_t> lines =
      Multiples(kRows, transposes ? 1 : kColumns);
  const cpu::Scatter scatter = {lines.data(), kRows, kColumns,
                                transposes ? kRows : 1};
  const int64_t width = kernels->tiles[0].columns;
  const cpu::Panels panels = {words.words(), width, kRows * width};
  for ([[maybe_unused]] auto iteration : state) {
    if (move == Move::kCopy) {
      movers.copy(tensor.words(),
                  {{{}, {kRows, kColumns, kColumns + 16}, {kColumns, 1, 1}}},
                  words.words());
    } else if (move == Move::kPack) {
      movers.pack(tensor.words(), scatter, panels);
    } else {
      movers.store(panels, scatter, tensor.words());
    }
  }
  SetRates(state, 0,
           static_cast<double>(kRows * kColumns * (4 + cpu::SizeOf(element))));
}

void Register(std::string_view name) {
  const Target target = Target::Parse(name).value();
  if (!internal::CheckCpuRuns(target).ok()) return;
  const cpu::KernelSet& kernels = internal::KernelsFor(target);
  for (const cpu::Tile& tile : kernels.tiles) {
    for (const auto& [type, multiply] : {std::pair("fp32", tile.multiply_fp32),
                                         {"int32", tile.multiply_int32}}) {
      for (const bool across : {false, true}) {
        benchmark::RegisterBenchmark(
            absl::StrFormat("multiply%s_%s_%dx%d_%s",
                            across ? "_across_groups" : "", type, tile.rows,
                            tile.columns, name),
            Multiply, multiply, tile.columns, across);
      }
    }
  }
  for (const auto& [type, element] : {std::pair("fp32", Element::kFp32),
                                      {"fp16", Element::kFp16},
                                      {"bf16", Element::kBf16},
                                      {"int8", Element::kInt8},
                                      {"int32", Element::kInt32}}) {
    const auto add = [&](std::string_view operation, Move move,
                         bool transposes) {
      benchmark::RegisterBenchmark(
          absl::StrFormat("%s_%s_%s", operation, type, name), MoveMatrix,
          &kernels, element, move, transposes);
    };
    if (element != Element::kInt32) {
      add("copy", Move::kCopy, false);
      add("pack", Move::kPack, false);
      add("pack_transposed", Move::kPack, true);
    }
    if (element != Element::kInt8) {
      add("store", Move::kStore, false);
      add("store_transposed", Move::kStore, true);
    }
  }
}

}  // namespace
}  // namespace kiln::bench

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  for (const char* name : {"portable", "avx2", "avx512"}) {
    kiln::bench::Register(name);
  }
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}

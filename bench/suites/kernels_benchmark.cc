// Every kernel that this machine can run, on one thread, with its data in
// cache. Names spell the operation, the type, the tile and the instruction set.

#include <immintrin.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/suites/rates.h"
#include "benchmark/benchmark.h"
#include "kernels/cpu/kernel_set.h"
#include "kiln/internal/type_table.h"
#include "kiln/target.h"
#include "lib/cpu/cpu_solver.h"

namespace kiln::bench {
namespace {

// One strip of a default block.
constexpr int64_t kRows = 48;
constexpr int64_t kColumns = 192;
constexpr int64_t kBlockK = 288;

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

// With `row_lanes` above 1, each row of the product stands for that many.
void Multiply(benchmark::State& state, void (*multiply)(const cpu::Product&),
              int64_t width, int64_t row_lanes) {
  const Memory a;
  const Memory b;
  const Memory sums;
  const bool across_rows = row_lanes > 1;
  const std::vector<int64_t> rows =
      Multiples(kRows, across_rows ? row_lanes : kBlockK + 16);
  const std::vector<int64_t> k = Multiples(kBlockK, across_rows ? kRows : 1);
  const std::vector<uintptr_t> lines(kBlockK,
                                     reinterpret_cast<uintptr_t>(a.words()));
  cpu::LineQueue queue = {lines.data(), lines.data()};
  const cpu::Product product = {
      .a = a.words(),
      .row_offsets = rows.data(),
      .k_offsets = k.data(),
      .b = {b.words(), width, kBlockK * width},
      .sums = {sums.words(), across_rows ? kRows : width, kRows * width},
      .rows = kRows / row_lanes,
      .columns = kColumns,
      .k = kBlockK,
      .accumulate = false,

      .lookahead = &queue};
  for ([[maybe_unused]] auto iteration : state) multiply(product);
  SetRates(state, 2.0 * kRows * kColumns * kBlockK,
           4 * static_cast<double>(kRows * kBlockK + kBlockK * kColumns +
                                   kRows * kColumns));
}

// A row of a depthwise 3x3 layer.
void Slide(benchmark::State& state, void (*kernel)(const cpu::Slide&),
           int64_t width) {
  constexpr int64_t kTaps = 3;
  const int64_t pitch = (kRows + kTaps) * width;
  const Memory a;
  const Memory b;
  const Memory sums;
  const cpu::Slide::Run runs[] = {
      {0, 0}, {pitch, kTaps * width}, {2 * pitch, 2 * kTaps * width}};
  cpu::LineQueue queue = {};
  const cpu::Slide slide = {.b = {b.words(), width, 0},
                            .sums = {sums.words(), width, 0},
                            .columns = width,
                            .accumulate = false,
                            .lookahead = &queue,
                            .a = a.words(),
                            .runs = runs,
                            .rows = kRows,
                            .steps = kTaps,
                            .a_row_step = width,
                            .a_step = width,
                            .b_step = width,
                            .sum_step = width};
  for ([[maybe_unused]] auto iteration : state) kernel(slide);
  const auto outputs = static_cast<double>(kRows * width);
  SetRates(state, 2 * kTaps * kTaps * outputs, 4 * (kTaps + 1) * outputs);
}

// One pass over a patch of 64 channels.
void Transform(benchmark::State& state, void (*transform)(const cpu::Lines&),
               int64_t inputs, int64_t outputs) {
  constexpr int64_t kLines = 6;
  constexpr int64_t kWords = 64;
  const Memory memory;
  std::vector<cpu::Word*> runs;
  for (const int64_t offset : Multiples(kLines * (inputs + outputs), kWords)) {
    runs.push_back(memory.words() + offset);
  }
  const cpu::Lines lines = {
      runs.data(), inputs, 1, 0,      &runs[kLines * inputs],
      outputs,     1,      0, kLines, kWords};
  for ([[maybe_unused]] auto iteration : state) transform(lines);
  SetRates(state, 0, static_cast<double>(4 * kWords * runs.size()));
}

// Independent fused multiply-adds and nothing else: the most that a core can
// do.
[[gnu::target("avx2,fma")]] void PeakOfAvx2(benchmark::State& state) {
  constexpr int kSums = 12;
  constexpr int kSteps = 1000;
  for ([[maybe_unused]] auto iteration : state) {
    __m256 sums[kSums] = {};
    const __m256 factor = _mm256_set1_ps(0.5F);
    for (int step = 0; step < kSteps; ++step) {
#pragma unroll
      for (__m256& sum : sums) {
        sum = _mm256_fmadd_ps(factor, factor, sum);
        asm volatile("" : "+x"(sum));
      }
    }
  }
  SetRates(state, 2.0 * 8 * kSums * kSteps, 0);
}

enum class Move : uint8_t { kCopy, kPack, kStore };

void MoveMatrix(benchmark::State& state, const cpu::KernelSet* kernels,
                DataType type, Move move, bool transposes) {
  const Memory tensor;
  const Memory words;
  const cpu::Movers& movers = kernels->movers_for(type);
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
  SetRates(
      state, 0,
      static_cast<double>(kRows * kColumns * (4 + internal::SizeOf(type))));
}

void Register(std::string_view name) {
  const Target target = Target::Parse(name).value();
  if (!internal::CheckCpuRuns(target).ok()) return;
  const cpu::KernelSet& kernels = internal::KernelsFor(target);
  if (name == "avx2") benchmark::RegisterBenchmark("peak_avx2", PeakOfAvx2);
  const int64_t lanes = kernels.lanes;
  for (const auto& [type, multiply] :
       {std::pair("fp32", kernels.multiply_rows_fp32),
        {"int32", kernels.multiply_rows_int32}}) {
    benchmark::RegisterBenchmark(
        absl::StrFormat("multiply_rows_%s_%s", type, name), Multiply, multiply,
        kernels.tiles[0].columns, lanes);
  }
  for (const cpu::Tile& tile : kernels.tiles) {
    const auto add = [&](std::string_view operation, auto function, auto kernel,
                         auto... more) {
      benchmark::RegisterBenchmark(
          absl::StrFormat("%s_%dx%d_%s", operation, tile.rows, tile.columns,
                          name),
          function, kernel, tile.columns, more...);
    };
    add("multiply_fp32", Multiply, tile.multiply_fp32, 1);
    add("multiply_int32", Multiply, tile.multiply_int32, 1);
    add("slide_fp32", Slide, tile.slide_fp32);
    add("slide_int32", Slide, tile.slide_int32);
  }
  for (const cpu::Transforms& t : kernels.transforms) {
    const int32_t outputs = t.point_count + 1 - t.tap_count;
    const auto add = [&](std::string_view what, auto kernel, int64_t from,
                         int64_t to) {
      benchmark::RegisterBenchmark(
          absl::StrFormat("transform_%s_f%dx%d_%s", what, outputs, t.tap_count,
                          name),
          Transform, kernel, from, to);
    };
    add("inputs", t.inputs, t.point_count, t.point_count);
    add("taps", t.taps, t.tap_count, t.point_count);
    add("outputs", t.outputs, t.point_count, outputs);
  }
  for (const auto& [type, type] : {std::pair("fp32", DataType::kFp32),
                                   {"fp16", DataType::kFp16},
                                   {"bf16", DataType::kBf16},
                                   {"int8", DataType::kInt8},
                                   {"int32", DataType::kInt32}}) {
    const auto add = [&](std::string_view operation, Move move,
                         bool transposes) {
      benchmark::RegisterBenchmark(
          absl::StrFormat("%s_%s_%s", operation, type, name), MoveMatrix,
          &kernels, type, move, transposes);
    };
    if (type != DataType::kInt32) {
      add("copy", Move::kCopy, false);
      add("pack", Move::kPack, false);
      add("pack_transposed", Move::kPack, true);
    }
    if (type != DataType::kInt8) {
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

// Every kernel that this machine can run, on one thread, with its data in
// cache. Names spell the operation, the type, the tile and the instruction set.

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/suites/rates.h"
#include "benchmark/benchmark.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/isa/compiled.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/operand_format.h"
#include "kiln/internal/type_table.h"
#include "lib/cpu/host.h"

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
  const std::vector<uintptr_t> addresses(
      kBlockK, reinterpret_cast<uintptr_t>(a.words()));
  cpu::PrefetchQueue queue = {addresses.data(), addresses.data()};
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
      .prefetch = &queue};
  for ([[maybe_unused]] auto iteration : state) multiply(product);
  SetRates(state, 2.0 * kRows * kColumns * kBlockK,
           4 * static_cast<double>(kRows * kBlockK + kBlockK * kColumns +
                                   kRows * kColumns));
}

// A row of a depthwise 3x3 layer.
void Depthwise(benchmark::State& state,
               void (*kernel)(const cpu::DepthwiseArgs&), int64_t width) {
  constexpr int64_t kTaps = 3;
  const int64_t pitch = (kRows + kTaps) * width;
  const Memory a;
  const Memory b;
  const Memory sums;
  const cpu::DepthwiseArgs::FilterRow filter_rows[] = {
      {0, 0}, {pitch, kTaps * width}, {2 * pitch, 2 * kTaps * width}};
  cpu::PrefetchQueue queue = {};
  const cpu::DepthwiseArgs args = {.b = {b.words(), width, 0},
                                   .sums = {sums.words(), width, 0},
                                   .columns = width,
                                   .accumulate = false,
                                   .prefetch = &queue,
                                   .a = a.words(),
                                   .filter_rows = filter_rows,
                                   .rows = kRows,
                                   .taps = kTaps,
                                   .a_row_step = width,
                                   .a_tap_step = width,
                                   .b_tap_step = width,
                                   .sum_step = width};
  for ([[maybe_unused]] auto iteration : state) kernel(args);
  const auto outputs = static_cast<double>(kRows * width);
  SetRates(state, 2 * kTaps * kTaps * outputs, 4 * (kTaps + 1) * outputs);
}

// One pass over an input tile of 64 channels.
void Transform(benchmark::State& state,
               void (*transform)(const cpu::TransformArgs&), int64_t inputs,
               int64_t outputs) {
  constexpr int64_t kCount = 6;
  constexpr int64_t kWords = 64;
  const Memory memory;
  std::vector<cpu::Word*> values;
  for (const int64_t offset : Multiples(kCount * (inputs + outputs), kWords)) {
    values.push_back(memory.words() + offset);
  }
  const cpu::TransformArgs args = {
      .from = {values.data(), inputs, 1, 0},
      .to = {&values[kCount * inputs], outputs, 1, 0},
      .count = kCount,
      .words = kWords};
  for ([[maybe_unused]] auto iteration : state) transform(args);
  SetRates(state, 0, static_cast<double>(4 * kWords * values.size()));
}

#ifdef __x86_64__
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
#endif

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
  const int64_t width =
      kernels->instruction_set->tiles_for(cpu::FormatFor(type))[0].columns;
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

void Register(const cpu::InstructionSet& set) {
  const cpu::KernelSet& kernels = *cpu::CompiledKernels(set);
  const std::string_view name = set.name;
#ifdef __x86_64__
  if (name == "avx2") benchmark::RegisterBenchmark("peak_avx2", PeakOfAvx2);
#endif
  for (const cpu::OperandFormatInfo& format : cpu::kOperandFormats) {
    const cpu::FormatKernels& all = kernels.kernels_for(format.format);
    if (all.tiles.empty()) continue;
    benchmark::RegisterBenchmark(
        absl::StrFormat("multiply_rows_%s_%s", format.name, name), Multiply,
        all.multiply_rows, all.tiles[0].tile.columns, set.lanes);
    for (const auto& [tile, multiply, depthwise] : all.tiles) {
      const std::string suffix = absl::StrFormat("%s_%dx%d_%s", format.name,
                                                 tile.rows, tile.columns, name);
      benchmark::RegisterBenchmark("multiply_" + suffix, Multiply, multiply,
                                   tile.columns, 1);
      benchmark::RegisterBenchmark("slide_" + suffix, Depthwise, depthwise,
                                   tile.columns);
    }
  }
  for (const cpu::AxisTransforms& t : kernels.transforms) {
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
  for (const internal::TypeInfo& type : internal::kTypes) {
    const auto add = [&](std::string_view operation, Move move,
                         bool transposes) {
      benchmark::RegisterBenchmark(
          absl::StrFormat("%s_%s_%s", operation, type.name, name), MoveMatrix,
          &kernels, type.type, move, transposes);
    };
    if (type.is_operand) {
      add("copy", Move::kCopy, false);
      add("pack", Move::kPack, false);
      add("pack_transposed", Move::kPack, true);
    }
    if (kernels.movers_for(type.type).store != nullptr) {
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
  for (const kiln::cpu::InstructionSet& set : kiln::cpu::kInstructionSets) {
    if (kiln::internal::HostRuns(set)) kiln::bench::Register(set);
  }
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}

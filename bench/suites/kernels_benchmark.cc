// Every kernel that this machine can run, on one thread, with its data in
// cache. Names spell the operation, the type, the tile and the instruction set.

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operations/data.h"
#include "bench/suites/network_operations.h"
#include "bench/suites/rates.h"
#include "benchmark/benchmark.h"
#include "kernels/cpu/copy_box.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/cpu/isa/compiled.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/multiply.h"
#include "kernels/cpu/operand_format.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "lib/cpu/host.h"
#include "lib/cpu/workers.h"
#include "lib/ops/on_cpu.h"

namespace kiln::bench {
namespace {

// A small block.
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

// The tables and operands of a Product with these steps, whose rows are
// `row_pitch` apart in A and `width` apart in the sums.
class ProductOperands {
 public:
  ProductOperands(std::vector<cpu::Step> steps, int64_t row_pitch,
                  int64_t width)
      : steps_(std::move(steps)),
        addresses_(steps_.size(), reinterpret_cast<uintptr_t>(a_.words())) {
    for (int64_t i = 0; i < kRows; ++i) {
      rows_.push_back({i * row_pitch, i * width});
    }
  }

  cpu::Product product() {
    return {a_.words(),   b_.words(), sums_.words(),
            rows_.data(), steps_,     &queue_};
  }

 private:
  const Memory a_;
  const Memory b_;
  const Memory sums_;
  std::vector<cpu::Row> rows_;
  const std::vector<cpu::Step> steps_;
  const std::vector<uintptr_t> addresses_;
  cpu::PrefetchQueue queue_ = {addresses_.data(), addresses_.data()};
};

// Three panels of a plain GEMM.
void Multiply(benchmark::State& state, const cpu::Multiplier& multiplier,
              int slots) {
  const int64_t width = multiplier.width();
  std::vector<cpu::Step> steps(kBlockK);
  for (int64_t k = 0; k < kBlockK; ++k) steps[k] = {k, k * width};
  ProductOperands operands(steps, kBlockK + 16, width);
  const int64_t columns = 3 * width;
  for ([[maybe_unused]] auto iteration : state) {
    multiplier.Broadcast(operands.product(), kRows, columns,
                         {0, kBlockK * width, kRows * width}, {});
  }
  SetRates(state, static_cast<double>(2 * kRows * columns * kBlockK * slots),
           4 * static_cast<double>(kRows * kBlockK + kBlockK * columns +
                                   kRows * columns));
}

// A row of a depthwise 3x3 layer.
void Slide(benchmark::State& state, const cpu::Multiplier& multiplier) {
  constexpr int64_t kTaps = 9;
  const int64_t width = multiplier.width();
  std::vector<cpu::Step> steps(kTaps);
  for (int64_t k = 0; k < kTaps; ++k) {
    steps[k] = {(k / 3 * (kRows + 3) + k % 3) * width, k * width};
  }
  ProductOperands operands(steps, width, width);
  for ([[maybe_unused]] auto iteration : state) {
    multiplier.Lanewise(operands.product(), kRows, width, {}, {});
  }
  const auto outputs = static_cast<double>(kRows * width);
  SetRates(state, 2 * kTaps * outputs, 4 * 4 * outputs);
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

enum class Move : uint8_t { kLoad, kStore };

void MoveMatrix(benchmark::State& state, const cpu::KernelSet* kernels,
                DataType type, Move move, bool transposes) {
  const Memory tensor;
  const Memory words;
  auto* const elements = reinterpret_cast<std::byte*>(tensor.words());
  cpu::CopyLoops loops;
  loops.Add({kRows, transposes ? 1 : kColumns, kColumns + 16});
  loops.Add({kColumns, transposes ? kRows : 1, 1});
  for ([[maybe_unused]] auto iteration : state) {
    if (move == Move::kLoad) {
      cpu::LoadBox(*kernels, {type, elements}, loops, words.words());
    } else {
      cpu::StoreBox(*kernels, words.words(), loops, type, elements);
    }
  }
  SetRates(
      state, 0,
      static_cast<double>(kRows * kColumns * (4 + internal::SizeOf(type))));
}

void Operate(benchmark::State& state, const cpu::KernelSet* kernels,
             const reference::OperationSpec& spec) {
  static const auto kWorkers = internal::Workers::Create(1, nullptr).value();
  const auto data = reference::OperationData::Create(spec, {}).value();
  const Operation operation = data.operation();
  for ([[maybe_unused]] auto iteration : state) {
    internal::RunOnCpu(*kernels, operation, *kWorkers);
  }
  SetRates(state, 0, static_cast<double>(data.Traffic()));
}

void RegisterOperations(const cpu::KernelSet& kernels, DataType type) {
  for (const Packed layout : {Packed::kChannelsFirst, Packed::kChannelsLast}) {
    for (const NetworkOperation& each :
         EachOperation({1, 64, 24, 24}, type, layout)) {
      benchmark::RegisterBenchmark(
          absl::StrFormat("%s/%s", each.name, kernels.instruction_set->name),
          Operate, &kernels, each.spec);
    }
  }
}

void Register(const cpu::InstructionSet& set) {
  const cpu::KernelSet& kernels = *cpu::CompiledKernels(set);
  const std::string_view name = set.name;
#ifdef __x86_64__
  if (name == "avx2") benchmark::RegisterBenchmark("peak_avx2", PeakOfAvx2);
#endif
  for (const cpu::OperandFormatInfo& format : cpu::kOperandFormats) {
    if (kernels.own_multipliers[IndexOf(format.format)] == nullptr) continue;
    for (const cpu::Tile& tile : set.tiles) {
      const cpu::Multiplier multiplier(kernels, format.format, tile);
      const std::string suffix = absl::StrFormat("%s_%dx%d_%s", format.name,
                                                 tile.rows, tile.columns, name);
      benchmark::RegisterBenchmark("multiply_" + suffix, Multiply, multiplier,
                                   format.slots);
      if (format.dot_product_of.has_value()) continue;
      benchmark::RegisterBenchmark("slide_" + suffix, Slide, multiplier);
    }
  }
  // The other kernels are those of the base.
  if (kernels.base != nullptr) return;
  for (const cpu::AxisTransforms& t : kernels.transforms()) {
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
    if (internal::IsFloat(type.type)) RegisterOperations(kernels, type.type);
    if (type.is_operand) {
      add("pack", Move::kLoad, false);
      add("pack_transposed", Move::kLoad, true);
    }
    if (kernels.movers().store[internal::IndexOf(type.type)] != nullptr) {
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

#include "kernels/cpu/output.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "kernels/correlation.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/epilogue.h"

namespace kiln::cpu {
namespace {

constexpr auto kCounting = [] {
  std::array<int64_t, kMaxOutputLines> numbers = {};
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}();

}  // namespace

Output Output::Advanced(int64_t elements, int64_t biases) const {
  const auto advance = [this](const void*& data, int64_t count) {
    if (data != nullptr) {
      data = static_cast<const std::byte*>(data) + count * SizeOf(type);
    }
  };
  Output advanced = *this;
  advanced.c += elements * SizeOf(type);
  advance(advanced.epilogue.residual, elements);
  advance(advanced.epilogue.bias, biases);
  return advanced;
}

void WriteOutput(const KernelSet& kernels, const Panels& sums,
                 const Scatter& scatter, const Output& output,
                 OutputScratch& scratch) {
  const Movers& movers = kernels.movers_for(output.type);
  // A panel at a time, which stays in L1 from its residual to its activation.
  for (int64_t first = 0;
       !output.epilogue.IsIdentity() && first < scatter.columns;
       first += sums.width) {
    const kernels::Epilogue epilogue =
        output.AtColumn(first, scatter.column_stride).epilogue;
    Finishing panel = {
        .sums = {sums.words + first / sums.width * sums.stride, sums.width, 0},
        .lines = scatter.lines,
        .columns = std::min(sums.width, scatter.columns - first)};
    const int64_t width = kernels::RoundUp(panel.columns, kernels.lanes);
    if (epilogue.residual != nullptr) {
      panel.residual = {scratch.residual.data(), width, 0};
      movers.pack(epilogue.residual,
                  {scatter.line_offsets, scatter.lines, panel.columns,
                   scatter.column_stride},
                  panel.residual);
    }
    if (epilogue.bias != nullptr) {
      const Scatter bias =
          output.bias_is_by_line
              ? Scatter{kCounting.data(), scatter.lines, kernels.lanes, 0}
              : Scatter{kCounting.data(), 1, panel.columns,
                        output.bias_column_stride};
      movers.pack(epilogue.bias, bias,
                  {scratch.bias.data(),
                   output.bias_is_by_line ? kernels.lanes : width, 0});
      panel.bias = scratch.bias.data();
      panel.bias_is_by_line = output.bias_is_by_line;
    }
    kernels.finish(epilogue, panel);
  }
  movers.store(sums, scatter, output.c);
}

}  // namespace kiln::cpu

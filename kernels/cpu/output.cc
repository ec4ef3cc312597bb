#include "kernels/cpu/output.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <numeric>

#include "kernels/check.h"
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

// Widens the residual and the bias of one panel, and applies the epilogue to
// it. `scatter` and `output` are of that panel alone.
void ApplyEpilogue(const KernelSet& kernels, const Panels& panel,
                   const Scatter& scatter, const Output& output,
                   OutputScratch& scratch) {
  KILN_DCHECK(scatter.lines <= kMaxOutputLines &&
              scatter.columns <= kMaxOutputColumns);
  const Movers& movers = kernels.movers_for(output.type);
  const kernels::Epilogue& epilogue = output.epilogue;
  const int64_t width = kernels::RoundUp(scatter.columns, kernels.lanes);
  EpilogueArgs args = {
      .sums = panel, .lines = scatter.lines, .columns = scatter.columns};
  if (epilogue.residual != nullptr) {
    args.residual = {scratch.residual.data(), width, 0};
    movers.pack(epilogue.residual, scatter, args.residual);
  }
  if (epilogue.bias != nullptr) {
    args.bias = scratch.bias.data();
    args.bias_is_by_line = output.bias_is_by_line;
    if (output.bias_is_by_line) {
      // A column stride of 0 repeats each line's element across a vector.
      movers.pack(epilogue.bias,
                  {kCounting.data(), scatter.lines, kernels.lanes, 0},
                  {scratch.bias.data(), kernels.lanes, 0});
    } else {
      movers.pack(
          epilogue.bias,
          {kCounting.data(), 1, scatter.columns, output.bias_column_stride},
          {scratch.bias.data(), width, 0});
    }
  }
  kernels.apply_epilogue(epilogue, args);
}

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
  if (!output.epilogue.IsIdentity()) {
    // A panel at a time, which stays in L1 from its residual to its activation.
    for (int64_t first = 0; first < scatter.columns; first += sums.width) {
      const Panels panel = {sums.words + first / sums.width * sums.stride,
                            sums.width, 0};
      Scatter part = scatter;
      part.columns = std::min(sums.width, scatter.columns - first);
      ApplyEpilogue(kernels, panel, part,
                    output.AtColumn(first, scatter.column_stride), scratch);
    }
  }
  kernels.movers_for(output.type).store(sums, scatter, output.c);
}

}  // namespace kiln::cpu

#include "kernels/cpu/output.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/cpu/kernel_set.h"
#include "kernels/epilogue.h"

namespace kiln::cpu {

Output Output::Advanced(int64_t elements, int64_t biases) const {
  const auto advance = [this](const void*& data, int64_t count) {
    if (data != nullptr) {
      data = static_cast<const std::byte*>(data) + count * SizeOf(element);
    }
  };
  Output advanced = *this;
  advanced.c += elements * SizeOf(element);
  advance(advanced.epilogue.residual, elements);
  advance(advanced.epilogue.bias, biases);
  return advanced;
}

void WriteOutput(const KernelSet& kernels, const Panels& sums,
                 const Scatter& scatter, const Output& output,
                 OutputScratch& scratch) {
  const Movers& movers = kernels.movers_for(output.element);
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
    if (epilogue.residual != nullptr) {
      movers.pack(epilogue.residual,
                  {scatter.line_offsets, scatter.lines, panel.columns,
                   scatter.column_stride},
                  {scratch.residual.data(), sums.width, 0});
      panel.residual = scratch.residual.data();
    }
    if (epilogue.bias != nullptr) {
      constexpr int64_t kOneLine[] = {0};
      movers.pack(epilogue.bias,
                  {kOneLine, 1, panel.columns, output.bias_column_stride},
                  {scratch.bias.data(), sums.width, 0});
      panel.bias = scratch.bias.data();
    }
    kernels.finish(epilogue, panel);
  }
  movers.store(sums, scatter, output.c);
}

}  // namespace kiln::cpu

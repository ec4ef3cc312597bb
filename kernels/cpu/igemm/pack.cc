#include "kernels/cpu/igemm/pack.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/igemm.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/task.h"

namespace kiln::cpu {

void PackB(const KernelSet& kernels, const Correlation& correlation,
           DataType type, const std::byte* b, const Words& k, int64_t columns,
           const Panels& to, IgemmScratch& scratch) {
  const int64_t lines = Volume(k.low.size);
  if (lines == 0) return;
  const AxisOrder order = MemoryOrder(correlation.b_strides);
  int64_t* const offsets = scratch.k_offsets.data();
  const int64_t stride = correlation.b_column_stride;
  const Movers& movers = kernels.movers_for(type);
  ListOffsets(k.low, order, correlation.b_strides, offsets);
  movers.pack(b, {offsets, lines, columns, stride}, to);
  if (!k.is_paired) return;

  int64_t* const digits = scratch.digits.data();
  PerAxis along = {};
  along[k.axis] = 1;
  ListOffsets({.size = k.low.size}, order, along, digits);
  const Panels high = {&scratch.b[IgemmScratch::kBWords], to.width, 0};
  for (int64_t first = 0; first < columns; first += to.width) {
    // Prepared weights must not keep what the scratch held.
    if (columns - first < to.width) {
      std::memset(high.words, 0, lines * to.width * sizeof(Word));
    }
    movers.pack(b + k.shift * correlation.b_strides[k.axis] + first * stride,
                {offsets, lines, std::min(to.width, columns - first), stride},
                high);
    for (int64_t line = 0; line < lines; ++line) {
      if (digits[line] + k.shift >= k.low.size[k.axis]) continue;
      std::memset(high.words + line * to.width, 0, to.width * sizeof(Word));
    }
    kernels.pair(high.words, lines * to.width,
                 to.words + first / to.width * to.stride);
  }
}

Panels PreparedBlock(const Correlation& correlation, const Blocking& blocking,
                     Word* prepared, int64_t block) {
  Panels panels =
      MakePanels(prepared, Volume(KBlocks(correlation, blocking.k).part()),
                 blocking.tile->columns);
  if (block > 0) {
    panels.words += block * PreparedBlockWords(correlation, blocking);
  }
  return panels;
}

void PrepareBlock(const KernelSet& kernels, const Correlation& correlation,
                  const Blocking& blocking, const Operands& operands,
                  int64_t block, IgemmScratch& scratch) {
  PackB(kernels, correlation, operands.input, operands.b,
        Words(operands.input, KBlocks(correlation, blocking.k)[block],
              correlation.a_column_stride != 0),
        correlation.columns,
        PreparedBlock(correlation, blocking, operands.prepared, block),
        scratch);
}

int64_t PreparedBlockWords(const Correlation& correlation,
                           const Blocking& blocking) {
  return DivideRoundingUp(correlation.columns, blocking.tile->columns) *
         PreparedBlock(correlation, blocking, nullptr, 0).stride;
}

}  // namespace kiln::cpu

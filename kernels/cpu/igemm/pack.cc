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
namespace {

// Completes int16 pairs, a panel at a time. `to` holds the first elements, and
// scratch.k_offsets says where those are in B.
void PackHighHalves(const KernelSet& kernels, const ColumnsOfB& b,
                    const PackedK& k, const Panels& to, IgemmScratch& scratch) {
  const Correlation& c = b.correlation;
  const int64_t lines = k.lines();
  // The place of each line along the axis that is halved.
  int64_t* const places = scratch.pair_places.data();
  PerAxis along = {};
  along[k.axis] = 1;
  ListOffsets({.size = k.low.size}, MemoryOrder(c.b_strides), along, places);

  const Panels high = {&scratch.b[IgemmScratch::kBWords], to.width, 0};
  for (int64_t column = 0; column < b.count; column += to.width) {
    const int64_t columns = std::min(to.width, b.count - column);
    // Prepared weights must not keep what the scratch held.
    if (columns < to.width) {
      std::memset(high.words, 0, lines * to.width * sizeof(Word));
    }
    const int64_t first =
        k.shift * c.b_strides[k.axis] + column * c.b_column_stride;
    kernels.movers_for(b.type).pack(
        b.first + first * SizeOf(b.type),
        {scratch.k_offsets.data(), lines, columns, c.b_column_stride}, high);
    for (int64_t line = 0; line < lines; ++line) {
      const bool is_also_low = places[line] + k.shift < k.low.size[k.axis];
      if (is_also_low) {
        std::memset(high.words + line * to.width, 0, to.width * sizeof(Word));
      }
    }
    kernels.pair(high.words, lines * to.width,
                 to.words + column / to.width * to.stride);
  }
}

}  // namespace

void PackB(const KernelSet& kernels, const ColumnsOfB& b, const PackedK& k,
           const Panels& to, IgemmScratch& scratch) {
  if (k.lines() == 0) return;
  const Correlation& c = b.correlation;
  int64_t* const offsets = scratch.k_offsets.data();
  ListOffsets(k.low, MemoryOrder(c.b_strides), c.b_strides, offsets);
  kernels.movers_for(b.type).pack(
      b.first, {offsets, k.lines(), b.count, c.b_column_stride}, to);
  if (k.is_paired) PackHighHalves(kernels, b, k, to, scratch);
}

Panels PreparedBlock(const Correlation& correlation, const Blocking& blocking,
                     Word* prepared, int64_t block) {
  Panels panels =
      MakePanels(prepared, Volume(KBlocks(correlation, blocking.k).part()),
                 blocking.tile.columns);
  if (block > 0) {
    panels.words += block * PreparedBlockWords(correlation, blocking);
  }
  return panels;
}

void PrepareBlock(const KernelSet& kernels, const Correlation& correlation,
                  const Blocking& blocking, const Operands& operands,
                  int64_t block, IgemmScratch& scratch) {
  PackB(kernels, {correlation, operands.input, operands.b, correlation.columns},
        PackedK(correlation, blocking.format,
                KBlocks(correlation, blocking.k)[block]),
        PreparedBlock(correlation, blocking, operands.prepared, block),
        scratch);
}

int64_t PreparedBlockWords(const Correlation& correlation,
                           const Blocking& blocking) {
  return DivideRoundingUp(correlation.columns, blocking.tile.columns) *
         PreparedBlock(correlation, blocking, nullptr, 0).stride;
}

}  // namespace kiln::cpu

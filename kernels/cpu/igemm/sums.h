// Where the sums of a block are kept, and how they get from there to C.

#ifndef KILN_KERNELS_CPU_IGEMM_SUMS_H_
#define KILN_KERNELS_CPU_IGEMM_SUMS_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/gemm.h"
#include "kernels/cpu/igemm/patch.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"

namespace kiln::cpu {

// The index in the lanes is fastest. If C has it so too, and takes the sums as
// they are, then they are kept in C itself.
//
// With rows in the lanes, a *span* is the rows that vectors run through without
// a break. It may cover several axes, and then the sums have the patch's gaps.
// A 3x3 filter on 14 x 14 pixels has a patch of 16 x 16. With 8 lanes, 14 spans
// along W take 2 vectors each. One span through H and W, of 222 words, also
// takes 28 vectors, but wins because it fills whole tiles.
struct SumLayout {
  // For blocks of these sizes, whose sums have `steps`.
  SumLayout(const Gemm& gemm, const PatchLayout& patch, bool c_takes_sums,
            int64_t lanes, const PerAxis& rows, const PerAxis& columns,
            int64_t steps);

  // The words from a span's first row to its last.
  int64_t SpanOf(const PerAxis& rows) const;

  PerAxis row_strides = {};
  PerAxis column_strides = {};
  size_t first_span_axis = kWAxis;
  bool is_in_c = false;
  int64_t words = 0;  // That a block takes, or would if it were not in C.
};

// The boxes of C that a block has. There is one, unless C ends in the middle of
// its last row's phases: that row is then a box of its own, on each such axis.
class OutputBoxes {
 public:
  OutputBoxes(const Gemm& gemm, const SumLayout& layout, const Box& rows,
              const Box& columns);

  std::span<const OutputBox> all() const { return {boxes_.data(), count_}; }

 private:
  std::array<OutputBox, 8> boxes_;
  size_t count_ = 0;
};

// Stores the complete sums of a block that is not in C.
void StoreSums(const KernelSet& kernels, const Gemm& gemm,
               const SumLayout& layout, const OutputBoxes& boxes, Word* sums,
               const Output& output, Word* spare);

}  // namespace kiln::cpu

#endif  // KILN_KERNELS_CPU_IGEMM_SUMS_H_

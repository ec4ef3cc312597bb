#include "kernels/cpu/split_k.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/igemm/igemm.h"
#include "kernels/cpu/kernel_set.h"

namespace kiln::cpu {

void SplitK::Redirect(int64_t slice, Correlation& correlation,
                      Operands& operands) const {
  const AxisOrder order = MemoryOrder(correlation_.c_strides);
  int64_t stride = correlation_.columns;
  for (size_t rank = kAxes; rank-- > 0;) {
    correlation.c_strides[order[rank]] = stride;
    stride *= correlation_.rows[order[rank]];
  }
  correlation.c_column_stride = 1;
  operands.output = {SumType(operands.input),
                     reinterpret_cast<std::byte*>(
                         words_ + slice * WordsOfSlice(correlation_))};
}

void SplitK::Reduce(const KernelSet& kernels, int64_t task,
                    const Output& output, IgemmScratch& scratch) const {
  const int64_t columns = correlation_.columns;
  const int64_t first = task * kReductionRows;
  const int64_t rows =
      std::min(kReductionRows, Volume(correlation_.rows) - first);
  const Movers& movers = kernels.movers_for(output.type);

  Word* const total = words_ + first * columns;
  for (int64_t slice = 1; slice < slices_; ++slice) {
    movers.add(total + slice * WordsOfSlice(correlation_), rows * columns,
               total);
  }

  // Where each of these rows is in C, and in `total`.
  const AxisOrder order = MemoryOrder(correlation_.c_strides);
  for (int64_t row = 0; row < rows; ++row) {
    int64_t offset = 0;
    int64_t rest = first + row;
    for (size_t rank = kAxes; rank-- > 0;) {
      const size_t axis = order[rank];
      offset += rest % correlation_.rows[axis] * correlation_.c_strides[axis];
      rest /= correlation_.rows[axis];
    }
    scratch.c_row_offsets[row] = offset;
    scratch.a_row_offsets[row] = row * columns;
  }
  // The output stage needs whole vectors, which the slices' rows are not.
  const int64_t stride = correlation_.c_column_stride;
  for (int64_t column = 0; column < columns; column += kMaxOutputColumns) {
    const int64_t count = std::min(kMaxOutputColumns, columns - column);
    const Panels sums = {scratch.sums.data(), RoundUp(count, kernels.lanes), 0};
    kernels.movers_for(SumType(output.type))
        .pack(total + column, {scratch.a_row_offsets.data(), rows, count, 1},
              sums);
    WriteOutput(kernels, sums,
                {scratch.c_row_offsets.data(), rows, count, stride},
                output.AtColumn(column, stride), scratch.output);
  }
}

}  // namespace kiln::cpu

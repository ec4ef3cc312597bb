#include "kernels/cpu/split_k.h"

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/correlation.h"
#include "kernels/cpu/box.h"
#include "kernels/cpu/kernel_set.h"
#include "kernels/cpu/output.h"
#include "kernels/cpu/scratch.h"
#include "kiln/internal/type_table.h"

namespace kiln::cpu {
namespace {

constexpr int64_t kPartWords = 8192;

PerAxis WithColumns(PerAxis of_rows, int64_t of_columns) {
  of_rows[kKAxis] = of_columns;
  return of_rows;
}

}  // namespace

SplitK::SplitK(const Correlation& correlation, int64_t groups, int64_t slices,
               Word* words)
    : sizes_(WithColumns(correlation.rows, groups * correlation.columns)),
      c_strides_(
          WithColumns(correlation.c_strides, correlation.c_column_stride)),
      order_(MemoryOrder(WithColumns(correlation.c_strides, -1))),
      pitches_(Pitches(sizes_, order_)),
      parts_({.size = sizes_}, FitSizes(sizes_, kPartWords, order_)),
      slices_(slices),
      words_(words) {}

void SplitK::Redirect(int64_t slice, Correlation& correlation,
                      Output& output) const {
  correlation.c_strides = WithColumns(pitches_, 0);
  correlation.c_column_stride = 1;
  output = {output.sum_type(),
            reinterpret_cast<std::byte*>(words_ + slice * Volume(sizes_))};
}

void SplitK::Reduce(const KernelSet& kernels, int64_t task,
                    const Output& output, Scratch& scratch) const {
  const Box part = parts_[task];
  const int64_t count = Volume(part.size);
  Word* const total = words_ + Dot(part.begin, pitches_);
  const auto add = kernels.movers().add[internal::IndexOf(output.sum_type())];
  for (int64_t slice = 1; slice < slices_; ++slice) {
    add(total + slice * Volume(sizes_), count, total);
  }
  OutputBox box;
  box.c = Dot(part.begin, c_strides_);
  box.bias = part.begin[kKAxis];
  for (size_t i = 0; i < kAxes; ++i) {
    box.Add({part.size[i], c_strides_[i], pitches_[i]}, i == kKAxis ? 1 : 0);
  }
  WriteOutput(kernels, std::span(total, count), {&box, 1}, output,
              scratch.words.data());
}

}  // namespace kiln::cpu

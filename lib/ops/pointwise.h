// The passes that MIOpen's API has beside convolutions. Each back end runs
// them; they need no plan. Their tensors are fp32, fp16 or bf16.

#ifndef KILN_LIB_OPS_POINTWISE_H_
#define KILN_LIB_OPS_POINTWISE_H_

#include <span>

#include "kernels/correlation.h"
#include "kernels/epilogue.h"
#include "kiln/convolution.h"

namespace kiln::internal {

// out = alpha * epilogue(a) + beta * out, element by element. The epilogue's
// residual has `b_strides`, and it has no bias. An input may be the output, or
// repeat along a stride of 0.
struct Pointwise {
  DataType type;
  kernels::PerAxis lengths;
  const void* a;
  kernels::PerAxis a_strides;
  kernels::Epilogue epilogue;
  kernels::PerAxis b_strides;
  void* out;
  kernels::PerAxis out_strides;
  float alpha = 1;
  float beta = 0;  // 0 leaves `out` unread.
};

// out[c] = alpha * (the sum of channel c) + beta * out[c]. Channels are the
// second dimension.
struct ChannelSum {
  DataType type;
  kernels::PerAxis lengths;
  const void* in;
  kernels::PerAxis strides;
  void* out;
  float alpha = 1;
  float beta = 0;
};

// Orders the dimensions as the first tensor's memory does, and merges those
// that are one run in every tensor. Those left over come first, with length 1.
void MergeDimensions(kernels::PerAxis& lengths,
                     std::span<kernels::PerAxis* const> strides);

Pointwise Merged(Pointwise pass);

}  // namespace kiln::internal

#endif  // KILN_LIB_OPS_POINTWISE_H_

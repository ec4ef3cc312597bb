// The operations other than convolution, as the back ends take them. Each is
// one pass over floating-point tensors, and needs no plan or workspace.
// lib/client/operations.h makes them from tensors that it has checked.

#ifndef KILN_LIB_OPS_POINTWISE_H_
#define KILN_LIB_OPS_POINTWISE_H_

#include <array>
#include <cstdint>
#include <span>

#include "kiln/data_type.h"
#include "kiln/fusion.h"

namespace kiln::internal {

// A length, or a stride in elements, for each dimension of a tensor. One with
// fewer dimensions has lengths of 1.
using PerDimension = std::array<int64_t, 5>;

// out = alpha * fusion(a) + beta * out, element by element. The fusion has no
// bias. Its residual, if it has one, is the second input, b, and is read with
// `b_strides`. An input may be the output, or repeat along a stride of 0.
struct Pointwise {
  DataType type;
  PerDimension lengths;
  const void* a;
  PerDimension a_strides;
  Fusion fusion;
  PerDimension b_strides;
  void* out;
  PerDimension out_strides;
  float alpha = 1;
  float beta = 0;  // 0 leaves `out` unread.
};

// out[c] = alpha * (the sum of channel c) + beta * out[c]. Channels are the
// second dimension.
struct ChannelSum {
  DataType type;
  PerDimension lengths;
  const void* in;
  PerDimension strides;
  void* out;
  float alpha = 1;
  float beta = 0;
};

// Describes the same elements with as few dimensions as it can, so that a
// kernel's inner loop is long. It orders the dimensions as the first tensor's
// memory does, the fastest last, and merges those that are contiguous in every
// tensor. The places that are left over come first, with length 1.
//
// For example, take lengths {2, 8, 3, 5, 1} and channels last, so that the
// strides are {120, 1, 40, 8, 0}. Alone, this tensor merges into the lengths
// {1, 1, 1, 1, 240}. Beside a bias, whose strides are {0, 1, 0, 0, 0}, the
// channels must stay apart, and the lengths become {1, 1, 1, 30, 8}.
void MergeDimensions(PerDimension& lengths,
                     std::span<PerDimension* const> strides);

// The same pass with its dimensions merged, in the order of the output's
// memory.
Pointwise Merged(Pointwise pass);

}  // namespace kiln::internal

#endif  // KILN_LIB_OPS_POINTWISE_H_

// The operations other than convolution. Each function here checks a client's
// tensors and gives an Operation, which any Backend runs. They touch no buffer,
// so the pointers may be a device's, and they allocate only for an error.

#ifndef KILN_LIB_CLIENT_OPERATIONS_H_
#define KILN_LIB_CLIENT_OPERATIONS_H_

#include <cstddef>
#include <string_view>
#include <variant>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/data_type.h"
#include "kiln/fusion.h"
#include "lib/ops/pointwise.h"

namespace kiln::client {

using Operation = std::variant<internal::Pointwise, internal::ChannelSum>;
using PerDimension = internal::PerDimension;

// One tensor of an operation. Lengths are at least 1, strides count elements
// and are not negative, and the whole spans less than 2^62 bytes.
struct Operand {
  std::string_view name;  // For errors.
  // Or the client's own error, if Kiln lacks the tensor's type. It is reported
  // when this operand's turn comes to be checked.
  absl::StatusOr<DataType> type;
  size_t rank;
  PerDimension lengths;  // 1 past the rank.
  PerDimension strides;
  const void* data;
};

// Checks that the elements are floating-point and aligned.
absl::Status CheckElements(const Operand& operand);

// Element by element,
//
//   out = alpha * activation(scale * a + residual_scale * b) + beta * out
//
// with the activation and the scales of `fusion`, which must have no pointers.
// `b` may be null. It repeats along each dimension where its length is 1, so a
// b of 1x64x1x1 adds a bias to an a of 8x64x56x56. An input may be the output
// itself. With a beta of 0, the output is not read.
absl::StatusOr<Operation> MakePointwise(const Operand& a, const Operand* b,
                                        const Fusion& fusion,
                                        const Operand& out, float alpha = 1,
                                        float beta = 0);

// db[c] = alpha * (the sum of channel c of dy) + beta * db[c]. Channels are the
// second dimension, and `db` has an element of dy's type for each, with no
// gaps.
absl::StatusOr<Operation> MakeBiasGradient(const Operand& dy, void* db,
                                           float alpha = 1, float beta = 0);

}  // namespace kiln::client

#endif  // KILN_LIB_CLIENT_OPERATIONS_H_

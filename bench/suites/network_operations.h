// The operations that the benchmarks time.

#ifndef KILN_BENCH_SUITES_NETWORK_OPERATIONS_H_
#define KILN_BENCH_SUITES_NETWORK_OPERATIONS_H_

#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "bench/reference/operations/spec.h"
#include "kiln/convolution.h"
#include "kiln/data_type.h"

namespace kiln::bench {

struct NetworkOperation {
  std::string name;   // Such as "PoolBackward/resnet_stem/fp32/nchw".
  std::string group;  // "pooling", "batch norm" or "softmax".
  reference::OperationSpec spec;
};

// The poolings, batch normalisations and softmaxes of real networks, in each of
// their passes. A layer with more elements than the limit
// gets a smaller batch, and then a smaller image.
std::vector<NetworkOperation> NetworkOperations(
    DataType type, Packed layout,
    int64_t most_elements = std::numeric_limits<int64_t>::max());

// One of each kind of operation, on an x of these lengths. The name is such as
// "SoftmaxForward/fp32/nchw".
std::vector<NetworkOperation> EachOperation(const Dims& lengths, DataType type,
                                            Packed layout);

}  // namespace kiln::bench

#endif  // KILN_BENCH_SUITES_NETWORK_OPERATIONS_H_

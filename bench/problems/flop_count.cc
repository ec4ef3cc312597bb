#include "bench/problems/flop_count.h"

#include <cstdint>

#include "kiln/convolution.h"
#include "kiln/problem.h"

namespace kiln::bench {

double UsefulFlops(const Convolution& convolution, const Problem& problem) {
  double flops = 2 * static_cast<double>(convolution.batch);
  for (const int64_t length : problem.w().lengths()) {
    flops *= static_cast<double>(length);
  }
  const Tensor& image = convolution.transposed ? problem.x() : problem.y();
  for (const int64_t length : image.lengths().subspan(2)) {
    flops *= static_cast<double>(length);
  }
  return flops;
}

}  // namespace kiln::bench

// oneDNN on Kiln's operands: the peer in the comparison, and a second oracle.

#ifndef KILN_BENCH_SUITES_ONEDNN_H_
#define KILN_BENCH_SUITES_ONEDNN_H_

#include <cstdint>
#include <functional>

#include "absl/status/statusor.h"
#include "bench/reference/operands.h"
#include "kiln/convolution.h"

namespace kiln::bench {

// Which tensors oneDNN may reorder to layouts of its own choosing.
enum class Reorder : uint8_t { kNothing, kWeights, kEverything };

struct OneDnnRun {
  // From the operands' inputs to their output, reorders included.
  std::function<void()> run;
  // The same without them, on what the last `run` left in oneDNN's layouts.
  std::function<void()> convolve;
  // Whether oneDNN fell back to its scalar loops, which can take many minutes.
  bool is_fallback;
};

// For fp32. Gives kUnimplemented if oneDNN refuses.
absl::StatusOr<OneDnnRun> PrepareOneDnn(const Convolution& convolution,
                                        const reference::Operands& operands,
                                        Reorder reorder, int threads);

}  // namespace kiln::bench

#endif  // KILN_BENCH_SUITES_ONEDNN_H_

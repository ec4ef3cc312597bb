// oneDNN on an operation's tensors, where they lie: the peer in the comparison,
// and a second oracle.

#ifndef KILN_BENCH_SUITES_ONEDNN_OPERATIONS_H_
#define KILN_BENCH_SUITES_ONEDNN_OPERATIONS_H_

#include <functional>
#include <string>

#include "absl/status/statusor.h"
#include "bench/reference/operations/data.h"

namespace kiln::bench {

struct OneDnnOperation {
  std::function<void()> run;
  // After a run, turns oneDNN's variance into Kiln's inverse deviation.
  std::function<void()> finish;
  std::string implementation;
};

// For pooling, local response, batch normalisation of channels, and softmax
// over one dimension. Gives kUnimplemented if oneDNN refuses.
//
// oneDNN keeps a max pooling's indexes in a form of its own. So for a backward
// one, this runs a forward pass, and gives `data` the indexes of the same x.
absl::StatusOr<OneDnnOperation> PrepareOneDnn(reference::OperationData& data,
                                              int threads);

}  // namespace kiln::bench

#endif  // KILN_BENCH_SUITES_ONEDNN_OPERATIONS_H_

// One problem's modelled time in Kiln, beside its measured time in MIOpen.

#ifndef KILN_BENCH_MEASURED_COMPARISON_H_
#define KILN_BENCH_MEASURED_COMPARISON_H_

#include <span>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "bench/measured/find_db.h"

namespace kiln::bench {

struct Comparison {
  double ratio() const { return modelled_ms / measured.milliseconds; }

  Measurement measured;
  std::string_view solver;  // Kiln's.
  double modelled_ms = 0;

  // Two ways to group problems, such as "fp16 3x3" and "NHWC backward data".
  std::string problem_class;
  std::string pass;

  double flops = 0;  // Of the plain sum.
  double bytes = 0;  // Of the three tensors.
  // Whether the GPU's nominal rates would finish it within a microsecond. Its
  // measured time then says more about the launch and the timer than the
  // kernel.
  bool is_tiny = false;
};

// Plans the problem with the driver's `flags`, which must name a GPU.
absl::StatusOr<Comparison> Compare(const Measurement& measured,
                                   std::span<const std::string> flags);

}  // namespace kiln::bench

#endif  // KILN_BENCH_MEASURED_COMPARISON_H_

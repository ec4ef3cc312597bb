// Judges each element of a run's output against the reference.

#ifndef KILN_BENCH_REFERENCE_VERIFY_H_
#define KILN_BENCH_REFERENCE_VERIFY_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "bench/reference/fusion.h"
#include "bench/reference/operands.h"
#include "bench/reference/reference.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"

namespace kiln::reference {

// The error that a direct sum in fp32, rounded once to `output`, must stay
// below. docs/accuracy.md derives it.
double Tolerance(DataType output, const Sum& sum);

// The same for a result that already has an error of its own.
double ToleranceAfterRounding(DataType output, const Bounded& result);

// From `actual` to `exact`, where overflow is not an error.
double Distance(DataType type, double actual, double exact);

// Gaps must still hold poison. If `check_elements`, elements must not. Returns
// what is wrong, if anything.
std::string CheckPoison(const Tensor& tensor, std::span<const std::byte> bytes,
                        std::byte poison, bool check_elements);

// What Winograd adds to that, for sums of up to `terms` products, where `peaks`
// is the product of the two inputs' largest magnitudes.
double WinogradTolerance(DataType type, Winograd winograd, double terms,
                         double peaks);

// What WMMA adds to it, because its errors all have one sign.
double WmmaDrift(const Sum& sum);

// MIOpenDriver's count, which takes the size of y even when transposed.
double FlopCount(const Convolution& convolution, const Problem& problem);

struct VerifyOptions {
  int threads = 1;
  // Above this, only a sample is compared. All is still checked for poison.
  double max_flops = 1e10;
  // If not empty, only these are compared, and nothing is checked for poison.
  std::span<const Index> only = {};
  // Called now and then, on the calling thread, with the share that is done.
  std::function<void(double)> progress = {};
};

struct Verdict {
  // For a failure that is not one of value.
  static Verdict Failed(std::string_view failure) {
    return {std::string(failure), std::numeric_limits<double>::infinity()};
  }

  bool ok() const { return failure.empty(); }

  std::string failure;  // Says where, and what was found there.
  // Of the element that came closest to its tolerance, or went furthest past.
  double error = 0;
  double tolerance = 1;
  // The largest error over the largest exact value, of those compared.
  double relative_error = 0;
  int64_t compared = 0;
  int64_t elements = 0;
};

Verdict Verify(const Convolution& convolution, const Operands& operands,
               const VerifyOptions& options = {});

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_VERIFY_H_

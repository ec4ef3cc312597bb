// Arithmetic in fp64 that also tracks how far the same arithmetic in fp32 may
// be off. So a formula that is written with it brings its own tolerance.
//
// For example, if a is 3 +- 0.1 and b is exactly 2, then a * b is 6 +- 0.2,
// plus two roundings of 6.

#ifndef KILN_BENCH_REFERENCE_OPERATIONS_BOUNDED_H_
#define KILN_BENCH_REFERENCE_OPERATIONS_BOUNDED_H_

#include <algorithm>
#include <cmath>

#include "bench/reference/fusion.h"
#include "bench/reference/reference.h"
#include "bench/reference/verify.h"
#include "kiln/data_type.h"

namespace kiln::reference {

// Two roundings, since a kernel may group a formula's steps in another way.
inline Bounded Rounded(double value, double error = 0) {
  return {value, error + 0x1p-23 * std::abs(value) + 0x1p-126};
}

inline Bounded operator+(const Bounded& a, const Bounded& b) {
  return Rounded(a.value + b.value, a.error + b.error);
}
inline Bounded operator-(const Bounded& a, const Bounded& b) {
  return Rounded(a.value - b.value, a.error + b.error);
}
inline Bounded operator*(const Bounded& a, const Bounded& b) {
  return Rounded(
      a.value * b.value,
      std::abs(a.value) * b.error + (std::abs(b.value) + b.error) * a.error);
}
inline Bounded operator*(double a, const Bounded& b) { return Bounded{a} * b; }
inline Bounded operator/(const Bounded& a, double b) {
  return Rounded(1 / b) * a;
}

// A monotonic function, as accurate as an activation is (see Fuse).
template <typename Function>
Bounded Through(Function f, const Bounded& x) {
  const double y = f(x.value);
  const double moved = std::fmax(std::abs(f(x.value - x.error) - y),
                                 std::abs(f(x.value + x.error) - y));
  const double exponent = y != 0 ? std::abs(std::log2(std::abs(y))) : 0;
  return {y, std::fmax(moved, 0) + 0x1p-20 * (1 + exponent) * std::abs(y) +
                 0x1p-125};
}

inline Bounded Exp(const Bounded& x) {
  return Through([](double v) { return std::exp(v); }, x);
}

// 0 unless the base is positive.
inline Bounded Power(const Bounded& base, double exponent) {
  return Through([&](double v) { return v <= 0 ? 0 : std::pow(v, exponent); },
                 base);
}

// Adds up terms, with the tolerance of a convolution's sum.
class Total {
 public:
  void operator+=(const Bounded& term) {
    sum_.value += term.value;
    sum_.magnitude += std::abs(term.value);
    ++sum_.terms;
    if (std::isfinite(term.error)) error_ += term.error;
  }
  Bounded get() const {
    return {sum_.value, error_ + Tolerance(DataType::kFp32, sum_)};
  }

 private:
  Sum sum_;
  double error_ = 0;
};

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_OPERATIONS_BOUNDED_H_

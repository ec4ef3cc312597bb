// Reads and writes single tensor elements, by arithmetic that shares nothing
// with the kernels' conversions. All that it knows of a type is its row of the
// type table.

#ifndef KILN_BENCH_REFERENCE_ELEMENTS_H_
#define KILN_BENCH_REFERENCE_ELEMENTS_H_

#include <cstdint>
#include <span>

#include "kiln/data_type.h"

namespace kiln::reference {

struct FloatFormat {
  int precision;     // Bits of the significand, the hidden one included.
  int min_exponent;  // The smallest normal number is 2^min_exponent.
};

// Requires a floating-point type.
FloatFormat FormatOf(DataType type);

// The value of each bit pattern. Requires a type of one or two bytes.
std::span<const float> ValuesOf(DataType type);

double ReadElement(DataType type, const void* data, int64_t index);

// Rounds to nearest, ties to even.
void WriteElement(DataType type, double value, void* data, int64_t index);

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_ELEMENTS_H_

// What the two files that call oneDNN share.

#ifndef KILN_BENCH_SUITES_ONEDNN_TYPES_H_
#define KILN_BENCH_SUITES_ONEDNN_TYPES_H_

#include "kiln/data_type.h"
#include "oneapi/dnnl/dnnl.hpp"

// From the OpenMP runtime that oneDNN links.
// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" void omp_set_num_threads(int threads);

namespace kiln::bench {

inline dnnl::memory::data_type OneDnnType(DataType type) {
  using enum dnnl::memory::data_type;
  switch (type) {
    case DataType::kFp32:
      return f32;
    case DataType::kFp16:
      return f16;
    case DataType::kBf16:
      return bf16;
    case DataType::kInt8:
      return s8;
    case DataType::kInt32:
      return s32;
    case DataType::kUint8:
      return u8;
    default:
      return undef;
  }
}

}  // namespace kiln::bench

#endif  // KILN_BENCH_SUITES_ONEDNN_TYPES_H_

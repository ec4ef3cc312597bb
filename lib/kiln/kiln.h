// Kiln's C++ API. A convolution goes through four steps:
//
//   Convolution   what to compute               convolution.h
//   Problem       the same, checked             problem.h
//   Plan          how, on one Target            plan.h, target.h
//   CpuContext    threads that run a Plan       cpu_context.h
//
// Pooling, normalisation and the like take two: an Operation (operation.h),
// and a context.
//
// No call touches a file, reads the environment, prints, throws or aborts.
// Anything in a namespace or folder named `internal` may change.

#ifndef KILN_KILN_H_
#define KILN_KILN_H_

// IWYU pragma: begin_exports
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "kiln/cpu_context.h"
#include "kiln/data_type.h"
#include "kiln/fusion.h"
#include "kiln/operation.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "kiln/thread_pool.h"
// IWYU pragma: end_exports

namespace kiln {

// Plans, and so output bits, may change with this.
inline constexpr char kVersion[] = "0.1.0";

}  // namespace kiln

#endif  // KILN_KILN_H_

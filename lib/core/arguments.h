// The checks that every back end makes on a run's buffers.

#ifndef KILN_LIB_CORE_ARGUMENTS_H_
#define KILN_LIB_CORE_ARGUMENTS_H_

#include <cstddef>
#include <cstdint>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/epilogue.h"
#include "kiln/buffers.h"
#include "kiln/fusion.h"
#include "kiln/plan.h"
#include "kiln/problem.h"

namespace kiln::internal {

// The pointers of a run, in the terms of its Shape:
//
//                      a    b    c
//   forward            x    w    y
//   backward data      dy   w    dx
//   backward weights   x    dy   dw
struct Arguments {
  const void* a;
  const void* b;
  void* c;
  std::byte* workspace;
  kernels::Epilogue epilogue = {};
  bool b_is_prepared = false;
  kernels::Rescaling rescaling = {};
};

absl::Status CheckActivation(Activation activation);

// The checks of either back end's PrepareWeights. `buffer` has `size` bytes, of
// which `needed` will be written.
absl::Status CheckPreparation(const Plan& plan, const void* w,
                              const void* buffer, size_t size, size_t needed);
absl::Status CheckPreparedSize(size_t size, size_t needed);

// Touches no buffer, so the pointers may be a device's.
absl::StatusOr<Arguments> CheckArguments(const Plan& plan,
                                         const Buffers& buffers,
                                         const Workspace& workspace);

}  // namespace kiln::internal

#endif  // KILN_LIB_CORE_ARGUMENTS_H_

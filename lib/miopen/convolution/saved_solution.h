// The bytes of miopenSaveSolution. Users store them, so every format that has
// been released must load for ever. They are lines of text:
//
//   kiln-solution 1
//   direction 0
//   convolution TRANSPOSED GROUPS AXES PAD*3 STRIDE*3 DILATION*3 OUTPUT_PAD*3
//   x TYPE RANK LENGTH*5 STRIDE*5          and then the same for w and y
//   target gfx942@304
//   solver gpu_igemm
//   id 2001
//   config tile_rows=128,...
//   fp16_alt_impl 0                        only if that attribute is 0 or 1
//   quantization X_UNSIGNED X_ZERO_POINT Y_UNSIGNED     only if one is not 0
//   checksum HEX                           64-bit FNV-1a of all lines before

#ifndef KILN_LIB_MIOPEN_CONVOLUTION_SAVED_SOLUTION_H_
#define KILN_LIB_MIOPEN_CONVOLUTION_SAVED_SOLUTION_H_

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "lib/client/solutions.h"
#include "lib/miopen/descriptors/layer.h"

// NOLINTNEXTLINE(readability-identifier-naming): the tag is MIOpen's.
struct miopenSolution {
  kiln::c_api::Layer layer;
  kiln::client::Solution found;
};

namespace kiln::c_api {

std::string Save(const miopenSolution& solution);

// Trusts nothing: the problem is validated and the plan passes the limits
// again.
absl::StatusOr<miopenSolution> Load(std::string_view bytes);

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_CONVOLUTION_SAVED_SOLUTION_H_

#ifndef KILN_LIB_CORE_FP16_AS_BF16_H_
#define KILN_LIB_CORE_FP16_AS_BF16_H_

#include <optional>

#include "kiln/problem.h"
#include "kiln/target.h"

namespace kiln::internal {

// Whether Policy::fp16_as_bf16, with the value `asked`, applies to a problem.
bool MultipliesAsBf16(const Problem& problem, const Target& target,
                      std::optional<bool> asked);

}  // namespace kiln::internal

#endif  // KILN_LIB_CORE_FP16_AS_BF16_H_

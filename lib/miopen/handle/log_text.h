// The two texts that the log callback receives.

#ifndef KILN_LIB_MIOPEN_HANDLE_LOG_TEXT_H_
#define KILN_LIB_MIOPEN_HANDLE_LOG_TEXT_H_

#include <string>

#include "kiln/convolution.h"
#include "kiln/fusion.h"
#include "kiln/plan.h"
#include "kiln/problem.h"

namespace kiln::c_api {

// The driver has no flags for gaps, scales or a residual, so they are left out.
// Requires a value for each axis in each of the convolution's lists.
std::string CommandText(const Convolution& convolution, const Problem& problem,
                        const Fusion& fusion);

std::string PlanText(const Plan& plan);

}  // namespace kiln::c_api

#endif  // KILN_LIB_MIOPEN_HANDLE_LOG_TEXT_H_

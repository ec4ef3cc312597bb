// Problems and plans as text, for a client's log.

#ifndef KILN_LIB_CLIENT_PLAN_TEXT_H_
#define KILN_LIB_CLIENT_PLAN_TEXT_H_

#include <string>
#include <string_view>

#include "kiln/convolution.h"
#include "kiln/fusion.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"

namespace kiln::client {

// A line that makes the driver run the same convolution, such as "MIOpenDriver
// convfp16 -n 8 -c 64 ...". The driver has no flags for gaps, overlaps, scales
// or a residual, so those are left out. `problem` must be that of
// `convolution`.
std::string CommandText(const Convolution& convolution, const Problem& problem,
                        const Fusion& fusion = {});

// Such as "cpu_igemm tile_rows=6,... on avx2 (model), workspace 0".
std::string PlanText(const Plan& plan);

// Where the configuration came from: "tuned", "imported", "model" or "forced".
std::string_view SourceName(const Plan& plan);

// As Target::Parse reads it, such as "avx2" or "gfx942@304".
std::string TargetName(const Target& target);

}  // namespace kiln::client

#endif  // KILN_LIB_CLIENT_PLAN_TEXT_H_

// The list of the stencils' formulas.

#ifndef KILN_KERNELS_OPS_STENCIL_FORMULAS_H_
#define KILN_KERNELS_OPS_STENCIL_FORMULAS_H_

#include "kernels/ops/formula.h"
#include "kernels/ops/local_response.h"
#include "kernels/ops/pooling.h"

namespace kiln::kernels {

template <typename Math>
using StencilFormulas =
    FormulaList<Max<Math>, IndexedMax<Math>, MaxGradient<Math>, Average<Math>,
                AverageGradient<Math>, LocalResponse<Math>>;

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_STENCIL_FORMULAS_H_

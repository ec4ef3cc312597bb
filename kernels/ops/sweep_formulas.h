// The one list of the formulas of sweeps.

#ifndef KILN_KERNELS_OPS_SWEEP_FORMULAS_H_
#define KILN_KERNELS_OPS_SWEEP_FORMULAS_H_

#include "kernels/ops/batch_norm.h"
#include "kernels/ops/elementwise.h"
#include "kernels/ops/formula.h"
#include "kernels/ops/reductions.h"
#include "kernels/ops/softmax.h"

namespace kiln::kernels {

template <typename Math>
using SweepFormulas =
    FormulaList<Fill<Math>, Activate<Math>, ActivationGradient<Math>,
                Combine<Math>, Normalize<Math>, Sum<Math>, Product<Math>,
                Extreme<Math>, BatchNorm<Math>, BatchNormGradient<Math>,
                BatchNormGradientAfresh<Math>, Softmax<Math>,
                SoftmaxGradient<Math>>;

}  // namespace kiln::kernels

#endif  // KILN_KERNELS_OPS_SWEEP_FORMULAS_H_

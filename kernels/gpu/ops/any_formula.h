// A sweep's formula (kernels/ops/formula.h), chosen at run time. Every record
// becomes the same array, so that the kernel around it is compiled once.

#ifndef KILN_KERNELS_GPU_OPS_ANY_FORMULA_H_
#define KILN_KERNELS_GPU_OPS_ANY_FORMULA_H_

#include <array>

#include "kernels/gpu/device.h"
#include "kernels/gpu/math.h"
#include "kernels/ops/formula.h"
#include "kernels/ops/sweep_formulas.h"
#include "kiln/internal/traversal.h"

namespace kiln::gpu {

class AnyFormula {
 public:
  using V = QuadMath::Value;
  using Fields = std::array<V, internal::Sweep::kStateFields>;

  struct Outcome {
    Fields results;
    Fields coefficients;
  };

  KILN_DEVICE AnyFormula(internal::SweepFormula id,
                         const internal::Constants& constants)
      : id_(id), k_(constants) {}

  KILN_DEVICE Fields Start(const Fields& parameters) const {
    Fields state = {};
    IfItReduces([&]<typename F> {
      state = Pack(F::Start(As<typename F::Parameters>(parameters)));
    });
    return state;
  }

  KILN_DEVICE Fields Add(Fields state, const Fields& inputs) const {
    IfItReduces([&]<typename F> {
      state = Pack(F::Add(k_, As<typename F::State>(state),
                          As<typename F::Inputs>(inputs)));
    });
    return state;
  }

  KILN_DEVICE Fields Merge(Fields a, const Fields& b) const {
    IfItReduces([&]<typename F> {
      a = Pack(
          F::Merge(k_, As<typename F::State>(a), As<typename F::State>(b)));
    });
    return a;
  }

  KILN_DEVICE Outcome Finish(const Fields& state,
                             const Fields& parameters) const {
    Outcome outcome = {};
    Formulas::Visit(id_, [&]<typename F> {
      const auto of_set = As<typename F::State>(state);
      const auto given = As<typename F::Parameters>(parameters);
      outcome = {Pack(F::Summarize(k_, of_set, given)),
                 Pack(F::Prepare(k_, of_set, given))};
    });
    return outcome;
  }

  KILN_DEVICE V Map(const Fields& coefficients, const Fields& inputs) const {
    V output = {};
    Formulas::Visit(id_, [&]<typename F> {
      if constexpr (kernels::Maps<F>) {
        output = F::Map(k_, As<typename F::Coefficients>(coefficients),
                        As<typename F::Inputs>(inputs));
      }
    });
    return output;
  }

 private:
  using Formulas = kernels::SweepFormulas<QuadMath>;

  template <typename Record>
  static KILN_DEVICE Record As(const Fields& fields) {
    return kernels::Records<V>::From<Record>(fields);
  }
  template <typename Record>
  static KILN_DEVICE Fields Pack(const Record& record) {
    return kernels::Records<V>::FieldsOf<internal::Sweep::kStateFields>(record);
  }

  template <typename Visitor>
  KILN_DEVICE void IfItReduces(Visitor visit) const {
    Formulas::Visit(id_, [&]<typename F> {
      if constexpr (internal::Reduces(F::kId)) visit.template operator()<F>();
    });
  }

  internal::SweepFormula id_;
  internal::Constants k_;
};

}  // namespace kiln::gpu

#endif  // KILN_KERNELS_GPU_OPS_ANY_FORMULA_H_

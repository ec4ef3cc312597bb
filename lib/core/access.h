#ifndef KILN_LIB_CORE_ACCESS_H_
#define KILN_LIB_CORE_ACCESS_H_

#include <cstddef>
#include <optional>
#include <variant>

#include "kernels/check.h"
#include "kernels/cpu/instruction_sets.h"
#include "kernels/gpu/architecture.h"
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "kiln/cpu_context.h"
#include "kiln/fusion.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/traversal.h"
#include "kiln/operation.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"

namespace kiln::internal {

// The library's own view into the public value types.
class Access {
 public:
  static const Shape& ShapeOf(const Problem& problem) { return problem.shape_; }
  static const AsGiven& AsGivenOf(const Problem& problem) {
    return problem.as_given_;
  }
  static bool IsTransposed(const Problem& problem) {
    return problem.transposed_;
  }
  static const Choice& ChoiceOf(const Plan& plan) { return plan.choice_; }
  static Plan MakePlan(const Problem& problem, const Target& target,
                       const Choice& choice) {
    return {problem, target, choice};
  }

  static Direction DirectionOf(const Buffers& buffers) {
    return buffers.direction_;
  }
  static const void* FirstOf(const Buffers& buffers) { return buffers.first_; }
  static const void* SecondOf(const Buffers& buffers) {
    return buffers.second_;
  }
  static std::optional<size_t> PreparedSizeOf(const Buffers& buffers) {
    return buffers.prepared_size_;
  }
  static void* OutputOf(const Buffers& buffers) { return buffers.output_; }
  static const Fusion& FusionOf(const Buffers& buffers) {
    return buffers.fusion_;
  }

  static Operation MakeOperation(const Operation::Traversal& traversal) {
    return Operation(traversal);
  }
  // At most one of these two is not null.
  static const Sweep* SweepOf(const Operation& operation) {
    return std::get_if<Sweep>(&operation.traversal_);
  }
  static const Stencil* StencilOf(const Operation& operation) {
    return std::get_if<Stencil>(&operation.traversal_);
  }

  static Workers& WorkersOf(CpuContext& context) { return *context.workers_; }

  // Requires a CPU target.
  static const cpu::InstructionSet& InstructionSetOf(const Target& target) {
    KILN_DCHECK(!target.is_gpu());
    return cpu::kInstructionSets[target.index_];
  }

  // Requires a GPU target.
  static const gpu::Architecture& GpuOf(const Target& target);
};

}  // namespace kiln::internal

#endif  // KILN_LIB_CORE_ACCESS_H_

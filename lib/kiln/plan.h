#ifndef KILN_PLAN_H_
#define KILN_PLAN_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/problem.h"
#include "kiln/target.h"

namespace kiln {

// The least accurate Winograd that a plan may use.
enum class Winograd : uint8_t {
  kNone,
  kFp32Transforms,
  kRoundedTransforms,  // Rounded to the 16-bit data type.
};

// The caller's say in the choice of a plan.
struct Policy {
  // A plan with no workspace always exists.
  size_t workspace_limit = size_t{256} << 20;

  // The default allows Winograd, which is faster but rounds its transforms and
  // mixes neighbouring inputs. Choose kNone if any of these matters:
  //
  //  - Sums of integers are not exact: 576 ones can add up to 576.000061.
  //  - Data that is nowhere negative can give small negative outputs.
  //  - A causal layer's past outputs change in their last bits with its future
  //    inputs.
  //  - A signal that is run in chunks gives other bits than when run whole.
  //  - fp32 inputs near 1e38 can overflow although the true sums do not.
  Winograd winograd = Winograd::kFp32Transforms;

  // Makes each sample's forward and backward-data bits independent of the
  // batch's size and of the sample's place in it.
  bool batch_invariant = false;

  // If not empty, the only solver to consider, by name or number.
  std::string solver = {};

  // Fields to force, as Plan::config writes them. The others keep the cost
  // model's values. A forced value must pass the solver's limits like any
  // other.
  std::string config = {};

  // gfx90a's matrix instructions take fp16 inputs below 6.1e-5 as zero. If this
  // is true, the implicit GEMM there rounds its fp16 inputs to bf16, which
  // keeps the small ones but has 8 significant bits instead of 11. By default
  // only the backward passes do so, as in MIOpen. It has no effect on other
  // targets.
  std::optional<bool> fp16_as_bf16 = {};
};

// A problem, and every decision about how to run it. The output's bits depend
// on the plan and the inputs alone. Plain data: copy and share it freely.
class Plan {
 public:
  // A pure function of its arguments and the library's version. It allocates
  // only for an error, which says which limit refused each solver.
  static absl::StatusOr<Plan> Create(const Problem& problem,
                                     const Target& target,
                                     const Policy& policy = {});

  // The same, after Problem::Create.
  static absl::StatusOr<Plan> Create(const Convolution& convolution,
                                     const Target& target,
                                     const Policy& policy = {});

  const Problem& problem() const { return problem_; }
  const Target& target() const { return target_; }

  // Bytes of workspace that a run needs, at any alignment. Often 0.
  size_t workspace_size() const { return choice_.workspace; }

  // Given to Policy, these two make the same plan again, provided that the
  // policy still allows the plan's Winograd and its workspace, and has the same
  // `fp16_as_bf16`.
  std::string_view solver() const;
  std::string config() const;  // "field=value,field=value"

 private:
  friend class internal::Access;
  Plan(const Problem& problem, const Target& target,
       const internal::Choice& choice)
      : problem_(problem), target_(target), choice_(choice) {}

  Problem problem_;
  Target target_;
  internal::Choice choice_;
};

}  // namespace kiln

#endif  // KILN_PLAN_H_

// Random problems with a random solver and configuration forced. Each must
// match the reference between guard pages, keep its bits when all else changes,
// and keep a NaN or an infinity to itself.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/reference/elements.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/core/empty_tensors.h"
#include "lib/dispatch/dispatch.h"
#include "tests/guarantees/any_target.h"
#include "tests/support/machines.h"
#include "tests/support/problem_lists.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"

namespace kiln::test {
namespace {

using reference::Guard;
using reference::Operands;

constexpr int kParts = 4;

// First a solver, so that one with few configurations is taken as often.
Plan RandomPlan(Random& random, const Problem& problem, const Target& target) {
  if (!target.is_gpu() && random.OneIn(2)) {
    const bool transforms =
        internal::IsFloat(problem.x().type()) && random.OneIn(2);
    return Plan::Create(
               problem, target,
               {.config = (transforms ? RandomWinogradConfig : RandomConfig)(
                    random, problem, target)})
        .value();
  }
  const Policy policy = {.winograd = Winograd::kRoundedTransforms};
  const internal::Catalog catalog = internal::BuiltinCatalog();
  std::vector<internal::Offer> offers =
      ListOffers(catalog, problem, target, policy);
  std::erase_if(offers, [](const internal::Offer& offer) {
    return offer.refusal.has_value();
  });
  const internal::Solver* solver =
      offers[random.Between(1, std::ssize(offers)) - 1].choice.solver;
  std::vector<internal::Choice> choices =
      ListCandidates(catalog, problem, target, policy);
  std::erase_if(choices, [&](const internal::Choice& choice) {
    return choice.solver != solver;
  });
  return internal::Access::MakePlan(
      problem, target, choices[random.Between(1, std::ssize(choices)) - 1]);
}

// In the input that the filter slides over. The other meets the padding's zeros
// too.
void PlantNonFinite(Random& random, const Convolution& convolution,
                    const Operands& operands) {
  const bool slides_on_y =
      convolution.direction == Direction::kBackwardData ||
      (convolution.direction == Direction::kBackwardWeights &&
       convolution.transposed);
  const reference::Role role = slides_on_y ? reference::kY : reference::kX;
  const Tensor& tensor = operands.tensor(role);
  int64_t offset = 0;
  for (size_t i = 0; i < tensor.lengths().size(); ++i) {
    const int64_t last = tensor.lengths()[i] - 1;
    offset +=
        random.OneOf({0, last, random.Between(0, last)}) * tensor.strides()[i];
  }
  using Limits = std::numeric_limits<double>;
  reference::WriteElement(
      convolution.type,
      random.OneIn(2) ? Limits::quiet_NaN() : Limits::infinity(),
      operands.bytes(role).data(), offset);
}

void Check(Random& random, Convolution convolution, const Target& target) {
  if (random.OneIn(3)) convolution = Unusual(random, convolution);
  const Plan plan =
      RandomPlan(random, Problem::Create(convolution).value(), target);
  SCOPED_TRACE(absl::StrCat(ToString(convolution), " on ",
                            target.architecture(), " with ", plan.solver(), " ",
                            plan.config()));
  const Operands before =
      Operands::Create(plan, {.guard = Guard::kBefore}).value();
  const Operands after =
      Operands::Create(plan, {.guard = Guard::kAfter}).value();
  // What the policy's Winograd governs is allowed to spread a NaN.
  if (internal::Access::ChoiceOf(plan).solver->traits().winograd ==
          Winograd::kNone &&
      internal::IsFloat(convolution.type) &&
      !internal::HasEmptyTensor(plan.problem()) && random.OneIn(3)) {
    Random same = random;
    PlantNonFinite(same, convolution, before);
    PlantNonFinite(random, convolution, after);
  }
  const std::string expected = RunAnywhere(plan, before);
  ASSERT_EQ(reference::Verify(convolution, before).failure, "");
  std::ranges::fill(after.bytes(reference::kWorkspace),
                    static_cast<std::byte>(random.Between(0, 254)));
  ASSERT_TRUE(RunAnywhere(plan, after,
                          static_cast<int>(random.Between(
                              1, random.OneOf({2, 2, 2, 15})))) == expected);
}

class SweepTest : public testing::TestWithParam<int> {};

TEST_P(SweepTest, OnTheCpu) {
  for (int seed = GetParam();
       seed < (RunsLong() ? 100'000 : 2'000) && !HasFailure(); seed += kParts) {
    SCOPED_TRACE(seed);
    Random random(1'000'000 + seed);
    // Emulated vectors are slow, so they get a smaller share.
    const auto real = std::ssize(Machines()) - 1;
    const Machine& machine =
        Machines()[random.OneIn(8) ? real : random.Between(1, real) - 1];
    Check(random, RandomConvolution(random), machine.target);
  }
}

TEST_P(SweepTest, OnTheSimulator) {
  for (int seed = GetParam();
       seed < (RunsLong() ? 10'000 : 200) && !HasFailure(); seed += kParts) {
    SCOPED_TRACE(seed);
    Random random(2'000'000 + seed);
    const Target target = RandomFamily(random);
    Convolution convolution;
    // The simulator's time goes with the tiles, however empty.
    do {
      convolution = CheapConvolution(random, 24);
    } while (reference::FlopCount(convolution,
                                  Problem::Create(convolution).value()) > 4e5);
    Check(random, convolution, target);
  }
}

INSTANTIATE_TEST_SUITE_P(Parts, SweepTest, testing::Range(0, kParts));

}  // namespace
}  // namespace kiln::test

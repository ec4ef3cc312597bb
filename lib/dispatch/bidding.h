// Gets one solver's offer for one problem: from the caller's forced fields,
// from the table, or from the cost model. dispatch.h has the rules.

#ifndef KILN_LIB_DISPATCH_BIDDING_H_
#define KILN_LIB_DISPATCH_BIDDING_H_

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"
#include "tables/record.h"
#include "tables/table.h"

namespace kiln::internal {

// The configurations that the cost model chooses from, or the tuner's too.
enum class Breadth : uint8_t { kModels, kAll };

// One solver's answer. With a refusal, `choice` holds only the solver.
struct Offer {
  Choice choice;
  std::optional<Refusal> refusal;
};

// It refers to the arguments of its constructor.
class Bidding {
 public:
  Bidding(const tables::Table& table, const Problem& problem,
          const Target& target, const Policy& policy);
  Bidding(const Bidding&) = delete;
  Bidding& operator=(const Bidding&) = delete;

  // Whether a record of the tuner's names this solver as the winner.
  bool IsTunedWinner(const Solver& solver) const {
    return tuned_solver_ == solver.traits().name;
  }

  // Solver::Screen, after the policy's own say.
  Verdict Screen(const Solver& solver) const;

  // The solver's offer, if that costs at most `bound`. If it does not, this may
  // be any dearer offer, or a refusal. Requires a solver that passes Screen.
  Offer Ask(const Solver& solver, int64_t bound) const;

  // The same with no bound, for any solver.
  Offer ScreenAndAsk(const Solver& solver) const;

  // Appends the solver's offer, and then each other configuration that passes
  // the limits and the policy.
  void AddCandidates(const Solver& solver, Breadth breadth,
                     std::vector<Choice>& choices) const;

 private:
  class Bid;

  const Policy& policy_;
  const Shape shape_;
  const Request request_;
  std::optional<tables::Record> record_;
  // The two parts of the record's "solver,field=value,...", if it has one.
  std::string_view tuned_solver_;
  std::string_view tuned_fields_;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_DISPATCH_BIDDING_H_

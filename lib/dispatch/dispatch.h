// Chooses a solver and its configuration.
//
//  1. A record of Kiln's tuner names the winner.
//  2. Otherwise each solver makes an offer, and the cheapest wins. The offer is
//     MIOpen's record if the solver was forced or the record costs at most 10%
//     more than the solver's best; else it is that best. Of several entries in
//     a record that configure one solver, the cheapest counts.
//
// A value from a table or from the caller passes the same limits and policy as
// one from the model. Under batch invariance the choice is made for one sample,
// so that nothing in it can depend on the batch.
//
// Work that cannot change the result is skipped. A tuned or forced
// configuration that names every field needs no search. Solvers are asked in
// the order of their lower bounds, and each is told the cost that it has to
// beat.

#ifndef KILN_LIB_DISPATCH_DISPATCH_H_
#define KILN_LIB_DISPATCH_DISPATCH_H_

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/internal/choice.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/dispatch/bidding.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"
#include "tables/table.h"

namespace kiln::internal {

// What there is to choose from.
struct Catalog {
  std::span<const Solver* const> solvers;
  tables::Table table;
};

Catalog BuiltinCatalog();

// Gives the error that `Dispatch` would give for every problem, if there is
// one.
absl::Status CheckPolicy(const Catalog& catalog, const Target& target,
                         const Policy& policy);

// Allocates only for an error.
absl::StatusOr<Choice> Dispatch(const Catalog& catalog, const Problem& problem,
                                const Target& target, const Policy& policy);

// The answer of every solver that `Dispatch` would ask, in the list's order.
// The result refers to `policy`.
std::vector<Offer> ListOffers(const Catalog& catalog, const Problem& problem,
                              const Target& target, const Policy& policy);

// Each configuration of those solvers that passes the limits and the policy,
// once, for the tuner to time. Every solver that has an offer is among them.
std::vector<Choice> ListCandidates(const Catalog& catalog,
                                   const Problem& problem, const Target& target,
                                   const Policy& policy,
                                   Breadth breadth = Breadth::kAll);

std::string Describe(const Refusal& refusal);
std::string_view Name(Source source);

}  // namespace kiln::internal

#endif  // KILN_LIB_DISPATCH_DISPATCH_H_

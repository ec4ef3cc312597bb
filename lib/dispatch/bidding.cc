#include "lib/dispatch/bidding.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "kernels/check.h"
#include "kernels/cpu/instruction_sets.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "kiln/target.h"
#include "lib/core/access.h"
#include "lib/core/fp16_as_bf16.h"
#include "lib/dispatch/config_text.h"
#include "lib/dispatch/limit.h"
#include "lib/dispatch/solver.h"
#include "lib/dispatch/table_key.h"
#include "tables/key.h"
#include "tables/table.h"

namespace kiln::internal {
namespace {

// The dispatcher's own limits.
constexpr Limit kWinogradPolicy = {"winograd",
                                   "the policy does not allow this Winograd"};
constexpr Limit kWorkspacePolicy = {"workspace", "the policy's limit"};
constexpr Limit kConfigText = {
    "config", "expected one of the solver's fields and a number"};
constexpr Limit kAnyConfig = {"configurations",
                              "it has no configuration for this problem"};

// Backward weights sums over the batch, so it cannot be invariant to it.
bool IsBatchInvariant(const Problem& problem, const Policy& policy) {
  return policy.batch_invariant &&
         problem.direction() != Direction::kBackwardWeights;
}

Shape ShapeToPlanFor(const Problem& problem, const Policy& policy) {
  Shape shape = Access::ShapeOf(problem);
  if (IsBatchInvariant(problem, policy)) {
    shape.batch = 1;
    shape.x_strides[0] = shape.y_strides[0] = 0;
  }
  return shape;
}

// Turns a solver's verdict into an offer, if the policy allows its workspace.
Offer OfferOf(const Solver& solver, const Config& config, Source source,
              Verdict verdict, const Policy& policy) {
  KILN_DCHECK(
      !verdict.refusal.has_value() ||
      std::ranges::count(solver.traits().limits, verdict.refusal->limit) == 1);
  const auto most = static_cast<int64_t>(std::min<size_t>(
      policy.workspace_limit, std::numeric_limits<int64_t>::max()));
  if (verdict.refusal.has_value() ||
      !verdict.Within(kWorkspacePolicy, verdict.workspace, 0, most)) {
    return {{&solver}, verdict.refusal};
  }
  return {{&solver, config, source, verdict.workspace, verdict.cost}, {}};
}

bool IsBetter(const Offer& a, const Offer& b) {
  return !a.refusal.has_value() &&
         (b.refusal.has_value() || a.choice.cost < b.choice.cost);
}

// Keeps the cheapest of a search, or if all are refused, the first refusal.
class Cheapest final : public Candidates {
 public:
  Cheapest(const Solver& solver, const Policy& policy, int64_t bound)
      : Candidates(bound),
        policy_(policy),
        best_{{&solver}, Refusal{&kAnyConfig}} {}

  void Add(const Config& config, const Verdict& verdict) override {
    if (!best_.refusal.has_value() && verdict.cost >= best_.choice.cost) return;
    const Offer offer =
        OfferOf(*best_.choice.solver, config, Source::kModel, verdict, policy_);
    if (is_first_ || IsBetter(offer, best_)) best_ = offer;
    is_first_ = false;
    if (!offer.refusal.has_value()) {
      set_bound(std::min(bound(), offer.choice.cost));
    }
  }

  const Offer& best() const { return best_; }

 private:
  const Policy& policy_;
  Offer best_;
  bool is_first_ = true;
};

// Visits all of a search's configurations, refused ones too.
void ForEachModelConfig(const Analysis& analysis, ConfigVisitor visit) {
  class All final : public Candidates {
   public:
    explicit All(ConfigVisitor visitor)
        : Candidates(kNoBound), visit_(visitor) {}
    void Add(const Config& config, const Verdict& /*verdict*/) override {
      visit_(config);
    }

   private:
    ConfigVisitor visit_;
  } all(visit);
  analysis.Search(all);
}

}  // namespace

// One solver's part in the bidding, once it has analysed the problem.
class Bidding::Bid {
 public:
  Bid(const Bidding& bidding, const Solver& solver, const Analysis& analysis)
      : bidding_(bidding), solver_(solver), analysis_(analysis) {}

  Offer Make(int64_t bound) const {
    if (!bidding_.policy_.config.empty()) return Forced();
    if (bidding_.IsTunedWinner(solver_)) {
      const Offer tuned = Tuned();
      if (!tuned.refusal.has_value()) return tuned;
    }
    return ImportedOr(Search(bound));
  }

  // Judges `fields`, with `others` for the fields that they leave out.
  Offer Judge(const ParsedConfig& fields, const Config& others,
              Source source) const {
    if (const std::optional<std::string_view> unread = fields.unread()) {
      return {{&solver_}, Refusal{.limit = &kConfigText, .unread = *unread}};
    }
    return Judge(fields.Over(others), source);
  }

 private:
  Offer Judge(const Config& config, Source source) const {
    return OfferOf(solver_, config, source, analysis_.Judge(config),
                   bidding_.policy_);
  }

  Offer Search(int64_t bound) const {
    Cheapest cheapest(solver_, bidding_.policy_, bound);
    analysis_.Search(cheapest);
    return cheapest.best();
  }

  // The model's best fills in what `fields` leave out. If they leave out
  // nothing, there is no search.
  Offer Complete(const ParsedConfig& fields, Source source) const {
    if (fields.names_every_field()) return Judge(fields, {}, source);
    const Offer best = Search(Candidates::kNoBound);
    if (best.refusal.has_value()) return best;
    return Judge(fields, best.choice.config, source);
  }

  Offer Tuned() const {
    return Complete(ParsedConfig(solver_, bidding_.tuned_fields_),
                    Source::kTuned);
  }

  // If the model's best values do not go with the forced ones, this takes the
  // cheapest of its other configurations that do. It also tries each without
  // the added fields, which the caller may never have heard of.
  Offer Forced() const {
    const ParsedConfig fields(solver_, bidding_.policy_.config);
    Offer forced = Complete(fields, Source::kForced);
    if (!forced.refusal.has_value() || fields.names_every_field()) {
      return forced;
    }
    const auto consider = [&](const Config& config) {
      const Offer other = Judge(fields, config, Source::kForced);
      if (IsBetter(other, forced)) forced = other;
    };
    ForEachModelConfig(analysis_, [&](Config config) {
      consider(config);
      const size_t added = solver_.traits().first_added_field;
      if (added == kMaxFields) return;
      std::fill(config.begin() + added, config.end(), 0);
      consider(config);
    });
    return forced;
  }

  // If the bound cut the search short, `modelled` may not be the model's true
  // best. That is harmless: both exceed the bound, so an import that is within
  // it wins either way.
  Offer ImportedOr(const Offer& modelled) const {
    if (!bidding_.record_.has_value()) return modelled;
    Offer imported = {{&solver_}, Refusal{&kAnyConfig}};
    analysis_.ForEachImport(*bidding_.record_, [&](const Config& config) {
      const Offer offer = Judge(config, Source::kImported);
      if (IsBetter(offer, imported)) imported = offer;
    });
    if (imported.refusal.has_value()) return modelled;
    const int64_t best = modelled.choice.cost;
    const bool is_close = modelled.refusal.has_value() ||
                          imported.choice.cost - best <= best / 10;
    return is_close || !bidding_.policy_.solver.empty() ? imported : modelled;
  }

  const Bidding& bidding_;
  const Solver& solver_;
  const Analysis& analysis_;
};

Bidding::Bidding(const tables::Table& table, const Problem& problem,
                 const Target& target, const Policy& policy)
    : policy_(policy),
      shape_(ShapeToPlanFor(problem, policy)),
      request_{shape_, target, IsBatchInvariant(problem, policy),
               MultipliesAsBf16(problem, target, policy.fp16_as_bf16)} {
  tables::Key key = TableKeyOf(problem);
  if (request_.batch_invariant) key.batch = 1;
  record_ = table.Find(tables::ArchitectureCode(target.architecture()), key);
  if (!target.is_gpu()) {
    for (const auto* base = cpu::BaseOf(Access::InstructionSetOf(target));
         base != nullptr && !record_.has_value(); base = cpu::BaseOf(*base)) {
      record_ = table.Find(tables::ArchitectureCode(base->name), key);
    }
  }
  if (!record_.has_value()) return;
  const std::string_view tuned = table.Tuned(*record_);
  tuned_solver_ = tuned.substr(0, tuned.find(','));
  tuned_fields_ = tuned.substr(tuned_solver_.size());
}

Verdict Bidding::Screen(const Solver& solver) const {
  if (solver.traits().winograd > policy_.winograd) {
    return {Refusal{&kWinogradPolicy}};
  }
  return solver.Screen(request_);
}

Offer Bidding::Ask(const Solver& solver, int64_t bound) const {
  KILN_DCHECK(!Screen(solver).refusal.has_value());
  Offer offer;
  solver.Analyse(request_, [&](const Analysis& analysis) {
    offer = Bid(*this, solver, analysis).Make(bound);
  });
  KILN_DCHECK(offer.refusal.has_value() ||
              offer.choice.cost >= Screen(solver).cost);
  offer.choice.fp16_as_bf16 = request_.fp16_as_bf16;
  return offer;
}

Offer Bidding::ScreenAndAsk(const Solver& solver) const {
  const Verdict screened = Screen(solver);
  if (screened.refusal.has_value()) return {{&solver}, screened.refusal};
  return Ask(solver, Candidates::kNoBound);
}

void Bidding::AddCandidates(const Solver& solver, Breadth breadth,
                            std::vector<Choice>& choices) const {
  const Offer offer = ScreenAndAsk(solver);
  if (offer.refusal.has_value()) return;
  const auto first = std::ssize(choices);
  choices.push_back(offer.choice);
  const ParsedConfig forced(solver, policy_.config);
  solver.Analyse(request_, [&](const Analysis& analysis) {
    const auto add = [&](const Config& config) {
      const Offer other =
          Bid(*this, solver, analysis).Judge(forced, config, Source::kForced);
      if (!other.refusal.has_value() &&
          std::ranges::count(choices.begin() + first, choices.end(),
                             other.choice.config, &Choice::config) == 0) {
        choices.push_back(other.choice);
        choices.back().fp16_as_bf16 = request_.fp16_as_bf16;
      }
    };
    ForEachModelConfig(analysis, add);
    if (breadth == Breadth::kAll) analysis.ForEachExtraConfig(add);
  });
}

}  // namespace kiln::internal

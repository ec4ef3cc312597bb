// Finds both sides of every named limit of every solver. A new limit needs no
// new test: this one fails until one of its starting points can reach it.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <functional>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "bench/reference/verify.h"
#include "gtest/gtest.h"
#include "kiln/internal/choice.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/dispatch/config_text.h"
#include "lib/dispatch/dispatch.h"
#include "lib/dispatch/solver.h"
#include "lib/gpu/gpu_solver.h"
#include "tests/guarantees/any_target.h"
#include "tests/support/launch_limits.h"
#include "tests/support/machines.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"
#include "tests/support/status.h"

namespace kiln::test {
namespace {

using internal::Solver;

struct Case {
  Convolution convolution;
  internal::Config config = {};
  bool batch_invariant = false;
};

// One number of a case, which can be turned from `from` up to `to`, or down.
struct Knob {
  std::function<void(Case&, int64_t)> set;
  int64_t from;
  int64_t to;
};

std::vector<Knob> KnobsOf(const Case& start, size_t fields) {
  constexpr int64_t kMost = int64_t{1} << 62;
  const Convolution& c = start.convolution;
  std::vector<Knob> knobs;
  for (size_t i = 0; i < fields; ++i) {
    const auto set = [i](Case& turned, int64_t value) {
      turned.config[i] = static_cast<int32_t>(value);
    };
    knobs.push_back(
        {set, start.config[i], std::numeric_limits<int32_t>::max()});
    knobs.push_back({set, start.config[i], 0});
  }
  for (const auto member :
       {&Convolution::input, &Convolution::filter, &Convolution::stride,
        &Convolution::dilation, &Convolution::pad}) {
    for (size_t axis = 0; axis < 2; ++axis) {
      knobs.push_back({[=](Case& turned, int64_t value) {
                         (turned.convolution.*member)[axis] = value;
                       },
                       (c.*member)[axis], kMost});
    }
  }
  for (const auto member : {&Convolution::batch, &Convolution::in_channels,
                            &Convolution::out_channels}) {
    knobs.push_back({[=](Case& turned, int64_t value) {
                       turned.convolution.*member = value;
                     },
                     c.*member, kMost});
  }
  const auto set_type = [](Case& turned, int64_t value) {
    turned.convolution.type = static_cast<DataType>(value);
  };
  knobs.push_back({set_type, static_cast<int64_t>(c.type), 3});
  knobs.push_back({set_type, static_cast<int64_t>(c.type), 0});
  return knobs;
}

std::vector<Convolution> StartingLayers() {
  std::vector<Convolution> layers;
  for (const int direction : {0, 1, 2}) {
    Convolution c = {.direction = static_cast<Direction>(direction),
                     .type = DataType::kFp16,
                     .batch = 2,
                     .in_channels = 4,
                     .out_channels = 6,
                     .input = {11, 13},
                     .filter = {3, 3},
                     .stride = {1, 1},
                     .dilation = {1, 1},
                     .pad = {1, 1}};
    layers.push_back(c);
    c.in_channels = c.out_channels = c.groups = 24;
    c.input = {70, 70};
    layers.push_back(c);
    // Each channel, or each sample of a weight gradient, has a 2 GiB window to
    // itself.
    c = layers[layers.size() - 2];
    c.in_channels = 2;
    c.out_channels = 1;
    c.input = {1, 1};
    c.filter = {1, 1};
    c.pad = {0, 0};
    c.x_layout = Dims{direction == 2 ? int64_t{1} << 30 : 1,
                      direction == 2 ? 1 : int64_t{1} << 30, 1, 1};
    layers.push_back(c);
  }
  // It has whole chunks of channels, in both inputs or once they are repacked.
  layers.push_back(layers.front());
  layers.back().in_channels = 8;
  layers.push_back(layers.back());
  layers.back().x_layout = layers.back().w_layout = Packed::kChannelsLast;
  return layers;
}

class LimitsTest : public testing::TestWithParam<const Solver*> {
 protected:
  struct Edge {
    Case inside;
    Case outside;
  };

  const Solver& solver() const { return *GetParam(); }

  Policy PolicyOf(const Case& c) const {
    return {.workspace_limit = SIZE_MAX,
            .winograd = Winograd::kRoundedTransforms,
            .batch_invariant = c.batch_invariant,
            .solver = std::string(solver().traits().name),
            .config = FormatConfig(solver(), c.config)};
  }

  // The limit that refuses the case, or "" for none, or "invalid".
  std::string_view Refuser(const Case& c) const {
    const absl::StatusOr<Problem> problem = Problem::Create(c.convolution);
    if (!problem.ok()) return "invalid";
    const internal::Offer offer = ListOffers(internal::BuiltinCatalog(),
                                             *problem, target_, PolicyOf(c))[0];
    return offer.refusal.has_value() ? offer.refusal->limit->name : "";
  }

  // Takes steps of doubling length until it is refused, and then halves the
  // last.
  void Turn(const Case& start, const Knob& knob) {
    const auto at = [&](int64_t distance) {
      Case turned = start;
      knob.set(turned,
               knob.from + (knob.to > knob.from ? distance : -distance));
      return turned;
    };
    const int64_t range = std::abs(knob.to - knob.from);
    int64_t good = 0;
    int64_t bad = std::min<int64_t>(1, range);
    for (; Refuser(at(bad)).empty(); bad += std::min(bad, range - bad)) {
      if (std::exchange(good, bad) == range) return;
    }
    while (bad - good > 1) {
      const int64_t middle = good + (bad - good) / 2;
      (Refuser(at(middle)).empty() ? good : bad) = middle;
    }
    edges_[Refuser(at(bad))].push_back({at(good), at(bad)});
  }

  void Search(const Convolution& layer) {
    Policy policy = PolicyOf({});
    policy.config = "";
    const absl::StatusOr<Plan> plan = Plan::Create(layer, target_, policy);
    if (!plan.ok()) return;
    const Case model = {layer, internal::Access::ChoiceOf(*plan).config};
    // Some limits take two fields to pass.
    std::vector<Case> starts(2, model);
    starts[1].batch_invariant = true;
    const size_t fields = solver().traits().fields.size();
    for (size_t i = 0; i < fields; ++i) {
      for (const int32_t value : {2, 8, 384}) {
        starts.push_back(model);
        starts.back().config[i] = value;
      }
    }
    if (solver().traits().fields.front() == "tile_rows" && target_.is_gpu()) {
      starts.push_back(model);
      std::ranges::copy(std::array{256, 64, 1, 1, 1},
                        starts.back().config.begin());
      if (fields > 5) starts.back().config[5] = 1;  // repack_a
    }
    for (const Case& start : starts) {
      if (!Refuser(start).empty()) continue;
      for (const Knob& knob : KnobsOf(start, fields)) Turn(start, knob);
    }
  }

  // Products for each output.
  static double Terms(const Case& c) {
    const Problem problem = Problem::Create(c.convolution).value();
    const Tensor& output =
        c.convolution.direction == Direction::kForward        ? problem.y()
        : c.convolution.direction == Direction::kBackwardData ? problem.x()
                                                              : problem.w();
    double terms = reference::FlopCount(c.convolution, problem) / 2;
    for (const int64_t length : output.lengths()) {
      terms /= static_cast<double>(length);
    }
    return terms;
  }

  static double Bytes(const Case& c) {
    const Problem problem = Problem::Create(c.convolution).value();
    return static_cast<double>(std::max(
        {problem.x().bytes(), problem.w().bytes(), problem.y().bytes()}));
  }

  // As much of it as can be run.
  void Run(const Case& c) const {
    const Plan plan = Plan::Create(c.convolution, target_, PolicyOf(c)).value();
    if (!target_.is_gpu() ||
        reference::FlopCount(c.convolution, plan.problem()) < 1e6) {
      EXPECT_TRUE(Bytes(c) < 1e8 ? RunsWhole(c.convolution, plan)
                                 : RunsSparsely(c.convolution, plan));
    } else if (Terms(c) < 1e5 && Bytes(c) < 1e12) {
      EXPECT_TRUE(PassesOnChosenWorkgroups(c.convolution, plan));
    } else {
      // Not even one workgroup would end, or no process has the addresses.
      const absl::Status first = internal::ForEachLaunch(
          plan, {}, [&](const internal::Launch& launch) {
            EXPECT_TRUE(FitsHip(launch, target_));
            return absl::CancelledError("one is enough");
          });
      EXPECT_TRUE(absl::IsCancelled(first));
    }
  }

  const Target target_ = solver().traits().backend == internal::Backend::kGpu
                             ? Target::Parse("gfx1100").value()
                             : NativeMachine().target;
  std::map<std::string_view, std::vector<Edge>> edges_;
};

TEST_P(LimitsTest, TheLastInsideRunsAndTheFirstOutsideIsRefusedAndServed) {
  for (const Convolution& layer : StartingLayers()) Search(layer);
  for (const internal::Limit* listed : solver().traits().limits) {
    const internal::Limit& limit = *listed;
    std::vector<Edge>& edges = edges_[limit.name];
    EXPECT_FALSE(edges.empty()) << "nothing reaches " << limit.name;
    std::ranges::stable_sort(edges, {}, [](const Edge& edge) {
      return Terms(edge.inside) + Bytes(edge.inside) / 1e6;
    });
    for (size_t i = 0; i < edges.size(); ++i) {
      const auto& [inside, outside] = edges[i];
      SCOPED_TRACE(absl::StrCat(limit.name, ": ", ToString(outside.convolution),
                                " ", PolicyOf(outside).config));
      ASSERT_TRUE(
          Fails(Plan::Create(outside.convolution, target_, PolicyOf(outside)),
                limit.reason));
      // The one exception of docs/guarantees.md: no GPU solver need take such a
      // sum.
      const Target server = limit.name == "segments" ? Target::Cpu() : target_;
      ASSERT_EQ(Plan::Create(outside.convolution, server,
                             {.batch_invariant = outside.batch_invariant})
                    .status(),
                absl::OkStatus());
      // The cheapest few.
      if (i < 3) Run(inside);
    }
  }
}

INSTANTIATE_TEST_SUITE_P(, LimitsTest,
                         testing::ValuesIn(internal::Solvers().begin(),
                                           internal::Solvers().end()),
                         [](const auto& solver) {
                           return std::string(solver.param->traits().name);
                         });

}  // namespace
}  // namespace kiln::test

// Holds plans and output bits to the files in golden/, so that no change to
// either goes unnoticed. They are the same on every machine.
//
// If a change is meant, rewrite the files, review the diff, and give the reason
// in the commit:
//
//   KILN_UPDATE_GOLDEN=1 ./bazelw run //tests/guarantees:golden_test

#include <cstdint>
#include <cstdlib>
#include <fstream>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "bench/reference/elements.h"
#include "bench/reference/operands.h"
#include "gtest/gtest.h"
#include "kiln/internal/type_table.h"
#include "kiln/kiln.h"
#include "lib/core/enums.h"
#include "lib/dispatch/solver.h"
#include "tests/guarantees/any_target.h"
#include "tests/support/problem_lists.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"

namespace kiln::test {
namespace {

// FNV-1a.
std::string Hash(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : bytes) {
    hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  }
  return absl::StrFormat("%016x", hash);
}

std::string Describe(const Problem& problem) {
  const auto sizes = [](const Tensor& tensor) {
    return absl::StrJoin(tensor.lengths(), "x");
  };
  return absl::StrCat(internal::Name(problem.x().type()), " ",
                      internal::Name(problem.direction()),
                      " x=", sizes(problem.x()), " w=", sizes(problem.w()),
                      " y=", sizes(problem.y()));
}

// Rounding to 16 bits would hide the order of an fp32 sum. So this makes the
// second half of the channels cancel the first. The exact result is then 0, and
// the output holds only the sum's own rounding errors. Requires a forward
// problem with packed, channels-last tensors.
void CancelTheSums(const reference::Operands& operands) {
  for (const reference::Role role : {reference::kX, reference::kW}) {
    const Tensor& tensor = operands.tensor(role);
    const int64_t half = tensor.lengths()[1] / 2;
    void* data = operands.bytes(role).data();
    for (int64_t i = 0; i < static_cast<int64_t>(tensor.size()); ++i) {
      if (i / half % 2 == 0) continue;
      const double twin = reference::ReadElement(tensor.type(), data, i - half);
      reference::WriteElement(tensor.type(),
                              role == reference::kW ? -twin : twin, data, i);
    }
  }
}

Convolution ChannelsLast(Convolution layer) {
  layer.x_layout = layer.w_layout = layer.y_layout = Packed::kChannelsLast;
  return layer;
}

// Every sum has a hundred terms or more, and the inputs have full significands.
// Any change in the order of a sum then changes the last bit of some output.
std::vector<Convolution> LongSums() {
  const Convolution dense = {.in_channels = 40,
                             .out_channels = 12,
                             .input = {7, 9},
                             .filter = {3, 3},
                             .pad = {1}};
  std::vector<Convolution> layers = {
      dense,
      ChannelsLast({.direction = Direction::kBackwardData,
                    .in_channels = 6,
                    .out_channels = 26,
                    .input = {11, 11},
                    .filter = {5, 5},
                    .stride = {2},
                    .pad = {2}}),
      {.direction = Direction::kBackwardWeights,
       .batch = 4,
       .in_channels = 8,
       .out_channels = 8,
       .groups = 2,
       .input = {10, 10},
       .filter = {3, 3}},
      ChannelsLast({.in_channels = 10,
                    .out_channels = 3,
                    .input = {3, 8, 7},
                    .filter = {2, 3, 2},
                    .dilation = {1, 2, 1}})};
  for (const DataType type :
       {DataType::kFp16, DataType::kBf16, DataType::kInt8}) {
    layers.push_back(ChannelsLast(dense));
    layers.back().type = type;
  }
  return layers;
}

class GoldenTest : public testing::TestWithParam<const char*> {
 protected:
  // Compares `text` with golden/<target>.<kind>.txt.
  static void ExpectGolden(std::string_view kind, const std::string& text) {
    const std::string path =
        absl::StrCat("tests/guarantees/golden/", GetParam(), ".", kind, ".txt");
    const char* checkout = std::getenv("BUILD_WORKSPACE_DIRECTORY");
    if (std::getenv("KILN_UPDATE_GOLDEN") != nullptr && checkout != nullptr) {
      ASSERT_TRUE(std::ofstream(absl::StrCat(checkout, "/", path)) << text);
      return;
    }
    std::ifstream file(path);
    EXPECT_EQ(std::string(std::istreambuf_iterator<char>(file), {}), text)
        << path << " is out of date";
  }

  // A policy that forces each solver of the target's back end.
  std::vector<Policy> EachSolver() const {
    std::vector<Policy> policies;
    for (const internal::Solver* solver : internal::Solvers()) {
      if ((solver->traits().backend == internal::Backend::kGpu) ==
          target_.is_gpu()) {
        policies.push_back({.winograd = Winograd::kRoundedTransforms,
                            .solver = std::string(solver->traits().name)});
        // Unsplit, it can sum in the same order as the direct kernel.
        if (policies.back().solver == "gpu_igemm") {
          policies.back().config = "split=2";
        } else if (policies.back().solver == "gpu_igemm_repacked") {
          policies.back().config = "split=3";
        }
      }
    }
    return policies;
  }

  // These add breadth where it is cheap: any rank, layout, stride and padding.
  std::string RandomOutputs() const {
    constexpr int kCount = 100;
    std::string text;
    for (const Policy& policy : EachSolver()) {
      std::string outputs;
      Random random(7);
      for (int left = kCount; left > 0;) {
        const auto plan =
            Plan::Create(CheapConvolution(random, 1000), target_, policy);
        if (!plan.ok()) continue;
        outputs +=
            RunAnywhere(*plan, reference::Operands::Create(*plan).value());
        --left;
      }
      absl::StrAppend(&text, kCount, " random problems: ", policy.solver, " ",
                      Hash(outputs), "\n");
    }
    return text;
  }

  const Target target_ = Target::Parse(GetParam()).value();
};

TEST_P(GoldenTest, Plans) {
  std::string text;
  for (const char* path : {"bench/speed.txt", "tests/data/known-faults.txt",
                           "tests/data/reports.txt"}) {
    absl::StrAppend(&text, "# ", path, "\n");
    for (const Convolution& convolution : ReadList(path)) {
      const Plan plan = Plan::Create(convolution, target_).value();
      absl::StrAppend(&text, Describe(plan.problem()), ": ", plan.solver(), " ",
                      plan.config(), " workspace=", plan.workspace_size(),
                      "\n");
    }
  }
  ExpectGolden("plans", text);
}

TEST_P(GoldenTest, Outputs) {
  std::string text;
  for (const Convolution& layer : LongSums()) {
    std::map<std::string, std::string> solver_by_hash;
    for (const Policy& policy : EachSolver()) {
      const auto plan = Plan::Create(layer, target_, policy);
      if (!plan.ok()) continue;
      const auto operands = reference::Operands::Create(*plan).value();
      if (layer.type == DataType::kFp16 || layer.type == DataType::kBf16) {
        CancelTheSums(operands);
      }
      const std::string hash = Hash(RunAnywhere(*plan, operands));
      absl::StrAppend(&text, Describe(plan->problem()), ": ", policy.solver,
                      " ", hash, "\n");
      // Solvers sum in different orders. Data on which two of them agree could
      // not show a change of order within one, either.
      // Integer sums are the same in any order, and a fold, which cannot be
      // split, keeps the order of the taps.
      if (layer.type == DataType::kInt8 ||
          policy.solver == "gpu_igemm_folded") {
        continue;
      }
      const auto [other, is_new] = solver_by_hash.emplace(hash, policy.solver);
      EXPECT_TRUE(is_new) << policy.solver << " and " << other->second
                          << " agree on " << Describe(plan->problem());
    }
  }
  if (!target_.is_gpu()) text += RandomOutputs();
  ExpectGolden("outputs", text);
}

INSTANTIATE_TEST_SUITE_P(
    , GoldenTest,
    testing::Values("portable", "avx2", "avx_vnni", "avx512", "avx512_vnni",
                    "avx512_bf16", "gfx90a", "gfx942", "gfx950", "gfx1030",
                    "gfx1100", "gfx1151", "gfx1201"),
    [](const auto& name) { return std::string(name.param); });

}  // namespace
}  // namespace kiln::test

// Hashes of plans and of outputs, so that no change to either goes unnoticed.
// They are the same in every process and on every machine. If a change is
// meant, put the lines that this prints in golden.txt, and say so in the
// commit.

#include <cstdint>
#include <fstream>
#include <iterator>
#include <string>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gtest/gtest.h"
#include "kiln/kiln.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/solver.h"
#include "tests/guarantees/any_target.h"
#include "tests/reference/operands.h"
#include "tests/support/problem_lists.h"
#include "tests/support/random_problem.h"
#include "tests/support/simulated.h"

namespace kiln::test {
namespace {

class Hash {
 public:
  // FNV-1a.
  void Add(std::string_view bytes) {
    for (const char byte : bytes) {
      value_ = (value_ ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
    }
  }

  void ExpectGolden(std::string_view name) const {
    std::ifstream file("tests/guarantees/golden.txt");
    const std::string golden(std::istreambuf_iterator<char>(file), {});
    const std::string line = absl::StrFormat("%s %016x\n", name, value_);
    EXPECT_TRUE(golden.find(line) != std::string::npos)
        << "golden.txt lacks: " << line;
  }

 private:
  uint64_t value_ = 0xcbf29ce484222325;
};

class GoldenTest : public testing::TestWithParam<const char*> {
 protected:
  const Target target_ = Target::Parse(GetParam()).value();
};

TEST_P(GoldenTest, Plans) {
  Hash hash;
  for (const char* path : {"bench/speed.txt", "tests/data/known-faults.txt",
                           "tests/data/reports.txt"}) {
    for (const Convolution& convolution : ReadList(path)) {
      const Plan plan = Plan::Create(convolution, target_).value();
      hash.Add(
          absl::StrCat(plan.solver(), plan.config(), plan.workspace_size()));
    }
  }
  hash.ExpectGolden(absl::StrCat("plans ", GetParam()));
}

TEST_P(GoldenTest, Outputs) {
  if (target_.architecture() == "avx2" &&
      !internal::CheckCpuRuns(target_).ok()) {
    GTEST_SKIP() << "this processor lacks AVX2";
  }
  for (const internal::Solver* solver : internal::Solvers()) {
    if ((solver->traits().backend == internal::Backend::kGpu) !=
        target_.is_gpu()) {
      continue;
    }
    const Policy policy = {.winograd = Winograd::kRoundedTransforms,
                           .solver = std::string(solver->traits().name)};
    Hash hash;
    Random random(7);
    for (int left = target_.is_gpu() ? 3 : 100; left > 0;) {
      const auto plan =
          Plan::Create(CheapConvolution(random, target_.is_gpu() ? 4 : 1000),
                       target_, policy);
      if (!plan.ok()) continue;
      hash.Add(RunAnywhere(*plan, reference::Operands::Create(*plan).value()));
      --left;
    }
    hash.ExpectGolden(
        absl::StrCat("outputs ", GetParam(), " ", solver->traits().name));
  }
}

INSTANTIATE_TEST_SUITE_P(, GoldenTest,
                         testing::Values("portable", "avx2", "avx512", "gfx90a",
                                         "gfx942", "gfx950", "gfx1030",
                                         "gfx1100", "gfx1151", "gfx1201"),
                         [](const auto& name) {
                           return std::string(name.param);
                         });

}  // namespace
}  // namespace kiln::test

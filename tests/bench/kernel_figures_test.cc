// Holds the compiled main loops to their budgets, and the cost model to them.

#include "bench/inspect/kernel_figures.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "bench/inspect/built_objects.h"
#include "bench/reference/kernel_problem.h"
#include "gtest/gtest.h"
#include "kernels/gpu/family.h"
#include "kernels/gpu/kernels.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"

namespace kiln::bench {
namespace {

using gpu::Kernel;

Plan PlanFor(const BuiltObject& object, const Kernel& kernel) {
  Convolution layer = ReportedLayer(kernel.kind);
  return reference::PlanForKernel(kernel, object.target, 1, layer).value();
}

KernelFigures Figures(const BuiltObject& object, const Plan& plan) {
  return FiguresOf(plan, *object.Read().value()).value();
}

gpu::Family FamilyOf(const BuiltObject& object) {
  return internal::Access::GpuOf(object.target).family;
}

// --//:gpu_targets and --//:gpu_types may leave a test with none of its own,
// but a build always has some code object.
template <typename Predicate>
std::vector<BuiltObject> BuiltObjectsWhere(Predicate is_wanted) {
  std::vector<BuiltObject> objects = BuiltObjects();
  EXPECT_FALSE(objects.empty());
  std::erase_if(objects, std::not_fn(is_wanted));
  return objects;
}

TEST(KernelFiguresTest, TheLargestTileKeepsTheMatrixUnitBusy) {
  const auto objects = BuiltObjectsWhere([](const BuiltObject& object) {
    const std::string_view name = object.target.architecture();
    return object.type == DataType::kFp16 &&
           (name == "gfx1100" || name == "gfx1201" || name == "gfx942");
  });
  if (objects.empty()) {
    GTEST_SKIP() << "this build has no fp16 for gfx942, gfx1100 or gfx1201";
  }
  for (const BuiltObject& object : objects) {
    for (const Packed layout :
         {Packed::kChannelsLast, Packed::kChannelsFirst}) {
      const Plan plan =
          PlanLargestTile(object.target, Direction::kForward, layout).value();
      const KernelFigures figures = Figures(object, plan);
      SCOPED_TRACE(absl::StrCat(figures.kernel->name, " in ", object.path));
      EXPECT_GE(figures.matrix_share(),
                layout == Packed::kChannelsLast ? 0.75 : 0.6);
      EXPECT_EQ(SimulateFirstWorkgroup(plan).value().lds_conflicts, 0);
      EXPECT_NEAR(figures.modelled_others / figures.others(), 1, 0.3);
    }
  }
}

// The cost model gives these, and only these, the whole width of gfx950's LDS.
TEST(KernelFiguresTest, TilesThatLoadIntoLdsHaveNoBankConflicts) {
  const Target target = Target::Parse("gfx950").value();
  int checked = 0;
  for (const Kernel& kernel : gpu::kKernels) {
    if (!kernel.shape.LoadsIntoLds(gpu::Family::kCdna4)) continue;
    Convolution layer = ReportedLayer(kernel.kind);
    const Plan plan =
        reference::PlanForKernel(kernel, target, 1, layer).value();
    EXPECT_EQ(SimulateFirstWorkgroup(plan).value().lds_conflicts, 0)
        << kernel.name;
    ++checked;
  }
  EXPECT_GT(checked, 0);
}

TEST(KernelFiguresTest, TheModelCountsTheConversionToBf16) {
  const auto objects = BuiltObjectsWhere([](const BuiltObject& object) {
    return gpu::CanMultiplyAsBf16(FamilyOf(object), object.type);
  });
  if (objects.empty()) GTEST_SKIP() << "this build has no fp16 for gfx90a";
  for (const BuiltObject& object : objects) {
    const KernelFigures figures =
        Figures(object, PlanLargestTile(object.target, Direction::kBackwardData,
                                        Packed::kChannelsLast)
                            .value());
    EXPECT_NEAR(figures.modelled_others / figures.others(), 1, 0.3);
  }
}

TEST(KernelFiguresTest, WinogradSavesInstructionsOnRdna) {
  const auto objects = BuiltObjectsWhere([](const BuiltObject& object) {
    return object.type == DataType::kFp32 && !gpu::IsCdna(FamilyOf(object));
  });
  if (objects.empty()) GTEST_SKIP() << "this build has no fp32 for RDNA";
  for (const BuiltObject& object : objects) {
    SCOPED_TRACE(object.path);
    const Plan plan = PlanFor(
        object, gpu::FindKernel(DataType::kFp32, Kernel::Kind::kWinograd));
    const KernelFigures figures = Figures(object, plan);
    EXPECT_LE(figures.cycles() / figures.direct_products, 0.7);
    EXPECT_EQ(SimulateFirstWorkgroup(plan).value().lds_conflicts, 0);
  }
}

TEST(KernelFiguresTest, TheModelCountsRoundedWinogradsInstructions) {
  const auto is_rounded = [](const Kernel& kernel) {
    return kernel.winograd.is_rounded();
  };
  const auto objects = BuiltObjectsWhere([&](const BuiltObject& object) {
    return object.target.architecture() == "gfx1201" &&
           std::ranges::any_of(gpu::KernelsOf(object.type), is_rounded);
  });
  if (objects.empty()) {
    GTEST_SKIP() << "this build has no rounded Winograd for gfx1201";
  }
  for (const BuiltObject& object : objects) {
    for (const Kernel& kernel : gpu::KernelsOf(object.type)) {
      if (!is_rounded(kernel)) continue;
      const KernelFigures figures = Figures(object, PlanFor(object, kernel));
      EXPECT_NEAR(figures.modelled_others / figures.others(), 1, 0.3)
          << kernel.name;
    }
  }
}

// The cost model's count of something over the code object's, for each instance
// of a target.
class Ratios {
 public:
  // No instance may be off by more than a factor of `most`.
  Ratios(std::string_view name, double most) : name_(name), most_(most) {}

  void Add(double modelled, double compiled) {
    const double logarithm = std::log(modelled / compiled);
    EXPECT_LE(std::abs(logarithm), std::log(most_))
        << name_ << ": " << modelled << " modelled, " << compiled
        << " compiled";
    sum_ += logarithm;
    ++count_;
  }

  void ExpectNoBias() const {
    EXPECT_NEAR(std::exp(sum_ / count_), 1, 0.15) << name_;
  }

 private:
  std::string_view name_;
  double most_;
  double sum_ = 0;
  int count_ = 0;
};

// code_objects_test holds the multiplies and the size of LDS exactly.
TEST(KernelFiguresTest, TheModelsCountsAreThoseOfTheCodeObjects) {
  std::map<std::string, std::vector<BuiltObject>> targets;
  for (const BuiltObject& object : BuiltObjects()) {
    targets[object.compiled_for].push_back(object);
  }
  EXPECT_FALSE(targets.empty());
  for (auto& [target, objects] : targets) {
    SCOPED_TRACE(target);
    Ratios instructions("instructions", 2);
    Ratios registers("registers", 1.7);
    Ratios lds_traffic("LDS traffic", 1.4);
    for (const BuiltObject& object : std::exchange(objects, {})) {
      for (const Kernel& kernel : gpu::KernelsOf(object.type)) {
        if (!kernel.HasMainLoop()) continue;
        SCOPED_TRACE(kernel.name);
        const KernelFigures f = Figures(object, PlanFor(object, kernel));
        registers.Add(static_cast<double>(f.modelled_registers),
                      static_cast<double>(f.registers));
        if (kernel.kind == Kernel::Kind::kDirect) continue;
        instructions.Add(f.modelled_others, f.others());
        lds_traffic.Add(f.modelled_lds_traffic, f.lds_traffic);
      }
    }
    for (const Ratios* ratios : {&instructions, &registers, &lds_traffic}) {
      ratios->ExpectNoBias();
    }
  }
}

}  // namespace
}  // namespace kiln::bench

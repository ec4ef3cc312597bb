// Holds the compiled main loops to their budgets, and the cost model to them.

#include "bench/inspect/kernel_figures.h"

#include <algorithm>
#include <functional>
#include <string_view>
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

KernelFigures Figures(const BuiltObject& object, const Kernel& kernel) {
  Convolution layer = ReportedLayer(kernel.kind);
  return FiguresOf(
             reference::PlanForKernel(kernel, object.target, 1, layer).value(),
             *object.Read().value())
      .value();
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
      const KernelFigures figures =
          FiguresOf(PlanLargestTile(object.target, Direction::kForward, layout)
                        .value(),
                    *object.Read().value())
              .value();
      SCOPED_TRACE(absl::StrCat(figures.kernel->name, " in ", object.path));
      EXPECT_GE(figures.matrix_share(),
                layout == Packed::kChannelsLast ? 0.75 : 0.6);
      EXPECT_EQ(figures.lds_conflicts, 0);
      EXPECT_NEAR(figures.modelled_others / figures.others(), 1, 0.3);
    }
  }
}

TEST(KernelFiguresTest, WinogradSavesInstructionsOnRdna) {
  const auto objects = BuiltObjectsWhere([](const BuiltObject& object) {
    return object.type == DataType::kFp32 && !gpu::IsCdna(FamilyOf(object));
  });
  if (objects.empty()) GTEST_SKIP() << "this build has no fp32 for RDNA";
  for (const BuiltObject& object : objects) {
    SCOPED_TRACE(object.path);
    const KernelFigures figures = Figures(
        object, gpu::FindKernel(DataType::kFp32, Kernel::Kind::kWinograd));
    EXPECT_LE(figures.cycles() / figures.direct_products, 0.7);
    EXPECT_EQ(figures.lds_conflicts, 0);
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
      const KernelFigures figures = Figures(object, kernel);
      EXPECT_NEAR(figures.modelled_others / figures.others(), 1, 0.3)
          << kernel.name;
    }
  }
}

}  // namespace
}  // namespace kiln::bench

// Holds the compiled main loops to their budgets, and the cost model to them.

#include "bench/inspect/kernel_figures.h"

#include <string>
#include <string_view>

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

TEST(KernelFiguresTest, TheLargestTileKeepsTheMatrixUnitBusy) {
  ASSERT_FALSE(BuiltObjects().empty());
  for (const BuiltObject& object : BuiltObjects()) {
    const std::string_view name = object.target.architecture();
    if (object.type != DataType::kFp16 ||
        (name != "gfx1100" && name != "gfx1201" && name != "gfx942")) {
      continue;
    }
    for (const Packed layout :
         {Packed::kChannelsLast, Packed::kChannelsFirst}) {
      const KernelFigures figures =
          FiguresOf(PlanLargestTile(object.target, Direction::kForward, layout)
                        .value(),
                    *object.Read().value())
              .value();
      SCOPED_TRACE(
          absl::StrCat(figures.kernel->name, " on ", std::string(name)));
      EXPECT_GE(figures.matrix_share(),
                layout == Packed::kChannelsLast ? 0.75 : 0.6);
      EXPECT_EQ(figures.lds_conflicts, 0);
      EXPECT_NEAR(figures.modelled_others / figures.others(), 1, 0.3);
    }
  }
}

TEST(KernelFiguresTest, WinogradSavesInstructionsOnRdna) {
  for (const BuiltObject& object : BuiltObjects()) {
    if (object.type != DataType::kFp32 || gpu::IsCdna(FamilyOf(object))) {
      continue;
    }
    SCOPED_TRACE(object.path);
    const KernelFigures figures = Figures(
        object, gpu::FindKernel(DataType::kFp32, Kernel::Kind::kWinograd));
    EXPECT_LE(figures.cycles() / figures.direct_products, 0.7);
    EXPECT_EQ(figures.lds_conflicts, 0);
  }
}

TEST(KernelFiguresTest, TheModelCountsRoundedWinogradsInstructions) {
  for (const BuiltObject& object : BuiltObjects()) {
    if (object.target.architecture() != "gfx1201") continue;
    for (const Kernel& kernel : gpu::KernelsOf(object.type)) {
      if (!kernel.winograd.is_rounded()) continue;
      const KernelFigures figures = Figures(object, kernel);
      EXPECT_NEAR(figures.modelled_others / figures.others(), 1, 0.3)
          << kernel.name;
    }
  }
}

}  // namespace
}  // namespace kiln::bench

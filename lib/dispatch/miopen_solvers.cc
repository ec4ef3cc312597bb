#include "lib/dispatch/miopen_solvers.h"

#include <algorithm>
#include <iterator>
#include <string_view>

namespace kiln::internal {
namespace {

struct MiopenSolver {
  int number;
  std::string_view name;
};

// Every solver of MIOpen's that one of Kiln's has as an alias. MIOpen does not
// renumber its solvers, so this includes those that it has removed.
constexpr MiopenSolver kMiopenSolvers[] = {
    {26, "ConvHipImplicitGemmV4R1Fwd"},
    {27, "ConvHipImplicitGemmV4Fwd"},
    {28, "ConvHipImplicitGemmV4_1x1"},
    {29, "ConvHipImplicitGemmV4R4FwdXdlops"},
    {30, "ConvHipImplicitGemmV4R4Xdlops_1x1"},
    {31, "ConvHipImplicitGemmV4R1WrW"},
    {32, "ConvHipImplicitGemmV4WrW"},
    {37, "ConvBinWinogradRxSf3x2"},
    {50, "ConvHipImplicitGemmV4R4WrWXdlops"},
    {51, "ConvHipImplicitGemmV4R4GenFwdXdlops"},
    {52, "ConvHipImplicitGemmV4R4GenWrWXdlops"},
    {53, "ConvBinWinogradRxSf2x3"},
    {54, "ConvHipImplicitGemmV4R4Fwd"},
    {55, "ConvHipImplicitGemmBwdDataV1R1"},
    {56, "ConvHipImplicitGemmBwdDataV4R1"},
    {57, "ConvHipImplicitGemmBwdDataV1R1Xdlops"},
    {58, "ConvHipImplicitGemmV4R4GenXdlopsFwdFp32"},
    {59, "ConvHipImplicitGemmV4R4GenXdlopsWrWFp32"},
    {60, "ConvHipImplicitGemmBwdDataV4R1Xdlops"},
    {61, "ConvHipImplicitGemmV4R4WrW"},
    {62, "ConvAsmImplicitGemmV4R1DynamicFwd"},
    {63, "ConvAsmImplicitGemmV4R1DynamicFwd_1x1"},
    {64, "ConvHipImplicitGemmForwardV4R4Xdlops"},
    {65, "ConvAsmImplicitGemmV4R1DynamicBwd"},
    {66, "ConvAsmImplicitGemmV4R1DynamicWrw"},
    {72, "ConvAsmImplicitGemmGTCDynamicWrwXdlops"},
    {73, "ConvHipImplicitGemmWrwV4R4Xdlops"},
    {74, "ConvAsmImplicitGemmGTCDynamicFwdXdlops"},
    {80, "ConvHipImplicitGemmForwardV4R5Xdlops"},
    {81, "ConvHipImplicitGemmForwardV4R4Xdlops_Padded_Gemm"},
    {82, "ConvAsmImplicitGemmGTCDynamicBwdXdlops"},
    {83, "ConvHipImplicitGemmWrwV4R4Xdlops_Padded_Gemm"},
    {84, "ConvBinWinogradRxSf2x3g1"},
    {85, "ConvDirectNaiveConvFwd"},
    {86, "ConvDirectNaiveConvBwd"},
    {87, "ConvDirectNaiveConvWrw"},
    {92, "ConvHipImplicitGemmMlirCppFwd"},
    {93, "ConvHipImplicitGemmMlirCppBwd"},
    {94, "ConvHipImplicitGemmMlirCppWrW"},
    {98, "ConvMlirIgemmFwd"},
    {99, "ConvMlirIgemmBwd"},
    {100, "ConvMlirIgemmWrW"},
    {103, "ConvMlirIgemmFwdXdlops"},
    {104, "ConvMlirIgemmBwdXdlops"},
    {105, "ConvMlirIgemmWrWXdlops"},
    {107, "ConvAsmImplicitGemmGTCDynamicFwdXdlopsNHWC"},
    {108, "ConvAsmImplicitGemmGTCDynamicBwdXdlopsNHWC"},
    {110, "ConvAsmImplicitGemmGTCDynamicWrwXdlopsNHWC"},
    {114, "ConvCkIgemmFwdV6r1DlopsNchw"},
    {127, "ConvAsmImplicitGemmGTCDynamicFwdDlopsNCHWC"},
    {128, "ConvHipImplicitGemmFwdXdlops"},
    {129, "ConvHipImplicitGemmBwdXdlops"},
    {137, "ConvHipImplicitGemmGroupFwdXdlops"},
    {138, "ConvHipImplicitGemm3DGroupFwdXdlops"},
    {139, "ConvWinoFuryRxS<2-3>"},
    {140, "ConvHipImplicitGemm3DGroupWrwXdlops"},
    {141, "ConvHipImplicitGemm3DGroupBwdXdlops"},
    {149, "ConvHipImplicitGemmF16F8F16FwdXdlops"},
    {150, "ConvHipImplicitGemmF16F8F16BwdXdlops"},
    {151, "ConvHipImplicitGemmF16F8F16WrwXdlops"},
    {155, "ConvHipImplicitGemmGroupBwdXdlops"},
    {156, "ConvHipImplicitGemmGroupWrwXdlops"},
    {180, "ConvWinoRageRxS<2-3>"},
    {185, "ConvDepthwiseFwd2D"},
    {214, "ConvDepthwiseFwd3D"},
};

}  // namespace

std::string_view MiopenSolverName(int number) {
  const auto* solver =
      std::ranges::find(kMiopenSolvers, number, &MiopenSolver::number);
  return solver != std::end(kMiopenSolvers) ? solver->name : "";
}

}  // namespace kiln::internal

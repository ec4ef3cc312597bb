// Perf-db text, through the generator.

#include <string>
#include <string_view>
#include <vector>

#include "tables/generator.h"
#include "tables/text_file.h"
#include "tests/fuzz/fuzz.h"

namespace kiln::fuzz {

bool Fuzz(std::string_view input) {
  const auto lines = tables::SplitLines(input);
  tables::Generator generator;
  if (!lines.ok() || !generator.Add("gfx1151.db.txt", *lines).ok()) {
    return false;
  }
  // Its string literals hold only octal escapes, so no text can end one.
  const std::string header = generator.Header("table");
  bool is_quoted = false;
  for (const char c : header.substr(header.find("GetTable"))) {
    if (c == '"') {
      is_quoted = !is_quoted;
    } else {
      Require(!is_quoted || c == '\\' || (c >= '0' && c <= '7'),
              "each byte of a literal is escaped");
    }
  }
  Require(header.find("taint") == std::string::npos,
          "text does not become code");
  return PlansFile(input);
}

std::vector<std::string> Seeds() {
  return {
      "2x64x56x56x1x3x3x1x64x8x1x1x0x1x1x0x1x1x0x0x1xNCHWxFP32xF="
      "ConvBinWinogradRxSf2x3:40;KilnTuned:taint,taint=2;taint:1\r\n",
      "2x768x1x285x1x1x3x1x768x87x0x1x0x1x2x0x1x1x0x0x1xNCHWxFP16xB="
      "ConvHipImplicitGemmGroupBwdXdlops:DeviceGroupedConvBwdDataMultipleD_"
      "Wmma_CShuffle<256, 128, 256, 64, Default, 8, 8, 8>+1",
      "2x96x9x9x1x3x3x1x96x9x1x1x0x1x1x0x1x1x0x0x1xNCHWxBF16xW="
      "ConvAsmImplicitGemmGTCDynamicWrwXdlopsNHWC:wrw,nhwc,bf16,0,1,128,256,32,"
      "32,32,8,1,2,2,2,0,0,1,0,0,1,4,1,4,1,8,1,32,1,4,1,8,1,8,1,32,169[1];"
      "ConvHipImplicitGemmGroupWrwXdlops:DeviceGroupedConvBwdWeight_Explicit_"
      "Xdl<Gemm<Default, CRR> BlkSize: 128, BlkTile: 16x32x64, WaveMap: "
      "1x1>+-1"};
}

}  // namespace kiln::fuzz

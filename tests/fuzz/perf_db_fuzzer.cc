// Perf-db text, through the generator.

#include <cstddef>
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
  // Outside its string literals, the header holds only what the generator
  // wrote.
  const std::string header = generator.Header("table");
  bool is_quoted = false;
  for (size_t i = 0; i < header.size(); ++i) {
    if (header[i] == '"') is_quoted = !is_quoted;
    Require(!is_quoted || (header[i] != '\n' &&
                           (header[i] != '\\' || header[i + 1] == '0')),
            "a literal has no escape but its end");
    Require(is_quoted || header.compare(i, 5, "taint") != 0,
            "text does not become code");
  }
  return PlansFile(input);
}

std::vector<std::string> Seeds() {
  return {
      "2x64x56x56x1x3x3x1x64x8x1x1x0x1x1x0x1x1x0x0x1xNCHWxFP32xF="
      "ConvBinWinogradRxSf2x3:40;KilnTuned:taint,taint=2;taint:1\r\n",
      "2x768x1x285x1x1x3x1x768x87x0x1x0x1x2x0x1x1x0x0x1xNCHWxFP16xB="
      "ConvHipImplicitGemmGroupBwdXdlops:DeviceGroupedConvBwdDataMultipleD_"
      "Wmma_CShuffle<256, 128, 256, 64, Default, 8, 8, 8>+1"};
}

}  // namespace kiln::fuzz

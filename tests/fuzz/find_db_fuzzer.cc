// Find-db text, as the driver reads it.

#include <string>
#include <string_view>
#include <vector>

#include "tests/fuzz/fuzz.h"

namespace kiln::fuzz {

bool Fuzz(std::string_view input) { return PlansFile(input); }

std::vector<std::string> Seeds() {
  return {
      "64-14-7-3x1-32-28-7-5-1x0-2x1-1x1-0-NHWC-NCHW-CHWN-BF16-W_g4=A:0.1,0,"
      "B\n",
      "16-10-10-3x3-32-5-5-2-0x0-2x2-1x1-0-NCHW-FP32-F=A:1\n",
      "8-4-6-9-2x1x3-16-2-6-7-1-0x0x0-2x1x1-1x1x1-0-NCDHW-FP32-F_cxTF32=A:1\n"};
}

}  // namespace kiln::fuzz

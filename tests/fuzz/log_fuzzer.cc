// MIOpen's logs and lists of commands, in any encoding.

#include <string>
#include <string_view>
#include <vector>

#include "tests/fuzz/fuzz.h"

namespace kiln::fuzz {

bool Fuzz(std::string_view input) { return PlansFile(input); }

std::vector<std::string> Seeds() {
  std::string utf16 = "\xff\xfe";
  for (const char c : std::string_view("conv -n 1 \\\r\n -c '4'  # note\r\n")) {
    utf16 += {c, '\0'};
  }
  return {
      "2026-01-02 epoch 1\n77 MIOpen(HIP) 1.5: Command [LogCmdConvolution] "
      "./bin/MIOpenDriver convint8 -n 5 -F 1\n",
      utf16};
}

}  // namespace kiln::fuzz

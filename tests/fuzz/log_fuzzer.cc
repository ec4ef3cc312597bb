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
  const std::string tag = "Command [LogCmdConvolution] ./bin/MIOpenDriver ";
  const std::string transposed =
      "conv -n 1 -c 8 -H 7 -W 7 -k 2 -y 3 -x 3 -p 1 -q 1 -u 2 -v 2 -l 1 -j 1 "
      "-m trans -g 4 -F 1 -t 1 -M 0 -S 85";
  return {
      "2026-01-02 epoch 1\n77 MIOpen(HIP) 1.5: " + tag + "convint8 -n 5 -F 1\n",
      "#12 3.4 \x1b[31mMIOpen(HIP): " + tag + transposed + "\x1b[0m\n",
      "{\"run\": \"MIOpenDriver conv -n 2\\n\"}; conv -c '4' > out\n",
      "[\n'MIOpenDriver',\n'conv', '-n', 2,\n'-F', '1'\n]\n", utf16};
}

}  // namespace kiln::fuzz

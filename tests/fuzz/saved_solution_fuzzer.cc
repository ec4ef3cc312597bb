// A saved solution, with a checksum added so that the rest is reached.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/miopen/convolution/saved_solution.h"
#include "tests/fuzz/fuzz.h"

namespace kiln::fuzz {

bool Fuzz(std::string_view input) {
  Require(!c_api::Load(input).ok() ||
              input.find("checksum") != std::string_view::npos,
          "a solution needs its checksum");
  uint64_t hash = 0xcbf29ce484222325;
  for (const char c : input) {
    hash = (hash ^ static_cast<uint8_t>(c)) * 0x100000001b3;
  }
  const auto loaded = c_api::Load(absl::StrCat(
      input, "checksum ", absl::Hex(hash, absl::kZeroPad16), "\n"));
  if (!loaded.ok()) return false;
  const std::string saved = c_api::Save(*loaded);
  const auto again = c_api::Load(saved);
  Require(again.ok() && c_api::Save(*again) == saved,
          "what was loaded can be saved and loaded");
  return true;
}

std::vector<std::string> Seeds() {
  const std::string layer =
      "kiln-solution 1\ndirection 1\nconvolution 0 2 2 1 0 0 2 1 1 1 2 1 0 0 "
      "0\nx 0 4 2 4 9 8 1 288 1 32 4 0\nw 0 4 6 2 3 2 1 12 6 2 1 0\ny 0 4 2 6 "
      "5 6 1 180 30 6 1 0\n";
  return {
      layer +
          "target portable\nsolver cpu_winograd\nid 1002\nconfig "
          "block_depth=32\n",
      layer + "target gfx942@304\nsolver gpu_igemm\nid 2001\nconfig split=2\n"};
}

}  // namespace kiln::fuzz

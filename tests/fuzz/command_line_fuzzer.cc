// The driver's arguments, with a space between them.

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "bench/problems/command.h"
#include "tests/fuzz/fuzz.h"

namespace kiln::fuzz {

bool Fuzz(std::string_view input) {
  const std::vector<std::string> arguments = absl::StrSplit(input, ' ');
  const absl::StatusOr<bench::Command> command = bench::ParseCommand(arguments);
  if (!command.ok()) return false;
  return std::ranges::all_of(
      command->convolutions, [&](const Convolution& convolution) {
        return Plans(convolution, command->settings.target,
                     command->settings.policy);
      });
}

std::vector<std::string> Seeds() {
  return {
      "conv -n 2 -c 8 -H 9 -W 9 -k 8 -y 3 -x 3 -p 1 -q 1 -u 2 -v 2 -l 1 -j 2 "
      "-g 2 -z same -b 1 --target avx512 --config block_depth=32",
      "convfp16 --spatial_dim 3 --in_d 4 -m trans -X 1 -v 2 -I NDHWC -O CDHWN "
      "--target gfx942@38 -S gpu_igemm --config=split=2 --workspace_limit "
      "99999999",
      "convbfp16 -g 3 -k 3 --pad_end_w 2 --target gfx1201 --winograd rounded "
      "--batch_invariant 1 -S ConvDirectNaiveConvFwd --config block_pixels=64",
      "CBAInfer -F 4 -m 2 -A 0.5 -B=2 --target gfx1030 -S 2002 --config "
      "n_groups=7"};
}

}  // namespace kiln::fuzz

// The parts of a command line that ask for a bias or an activation.

#ifndef KILN_BENCH_PROBLEMS_FUSED_FLAGS_H_
#define KILN_BENCH_PROBLEMS_FUSED_FLAGS_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/problems/command.h"
#include "bench/problems/flags.h"
#include "kiln/operation.h"

namespace kiln::bench {

// CBAInfer has defaults of its own, and gives some letters another meaning.
Flags FusedDefaults(int64_t fusion_mode);
void SpellOutFusedLetters(std::span<std::string> arguments);

// `mode_flag` is the name that the command has for Flags::activation_mode.
absl::StatusOr<ActivationFunction> ReadActivation(const Flags& flags,
                                                  std::string_view mode_flag);

// Sets `fusion` and `bias_gradient` from the rest of the command.
absl::Status AddFusion(Command& command);

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_FUSED_FLAGS_H_

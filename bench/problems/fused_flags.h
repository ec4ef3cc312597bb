// The parts of a command line that ask for a bias or an activation.

#ifndef KILN_BENCH_PROBLEMS_FUSED_FLAGS_H_
#define KILN_BENCH_PROBLEMS_FUSED_FLAGS_H_

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "bench/problems/command.h"
#include "bench/problems/flags.h"

namespace kiln::bench {

// CBAInfer has defaults of its own, and gives some letters another meaning.
Flags FusedDefaults(int64_t fusion_mode);
void SpellOutFusedLetters(std::span<std::string> arguments);

// Sets `fusion` and `bias_gradient` from the rest of the command.
absl::Status AddFusion(Command& command);

}  // namespace kiln::bench

#endif  // KILN_BENCH_PROBLEMS_FUSED_FLAGS_H_

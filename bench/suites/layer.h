#ifndef KILN_BENCH_SUITES_LAYER_H_
#define KILN_BENCH_SUITES_LAYER_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/problems/command.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/operands.h"
#include "kiln/kiln.h"

namespace kiln::bench {

enum class Tables : uint8_t { kUsed, kIgnored };

// One direction of a command, ready for a benchmark to run.
struct Layer {
  static absl::StatusOr<Layer> Create(const Command& command,
                                      const Convolution& convolution,
                                      Tables tables = Tables::kUsed);

  absl::Status Run() {
    return context.Run(plan, buffers, operands.workspace());
  }

  // For the runs that follow.
  absl::Status PrepareWeights();

  Plan plan;
  reference::Operands operands;
  CpuContext context;
  Buffers buffers = operands.buffers();
  std::optional<reference::GuardedBuffer> prepared = {};
};

}  // namespace kiln::bench

#endif  // KILN_BENCH_SUITES_LAYER_H_

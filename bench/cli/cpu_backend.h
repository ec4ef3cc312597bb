#ifndef KILN_BENCH_CLI_CPU_BACKEND_H_
#define KILN_BENCH_CLI_CPU_BACKEND_H_

#include <cstdint>
#include <optional>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/cli/backend.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"
#include "kiln/cpu_context.h"
#include "kiln/plan.h"
#include "kiln/target.h"

namespace kiln::bench {

class CpuBackend final : public Backend {
 public:
  absl::StatusOr<std::optional<Target>> OwnTarget() override {
    return std::nullopt;
  }
  absl::Status CheckTarget(const Target& target) override;

  absl::StatusOr<Outcome> Execute(const Plan& plan,
                                  const reference::Operands& operands,
                                  const Flags& flags) override;

 private:
  // Kept between runs, so that its scratch is already committed.
  std::optional<CpuContext> context_;
  int64_t threads_ = 0;  // As asked for.
};

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_CPU_BACKEND_H_

#ifndef KILN_BENCH_CLI_CPU_HARNESS_H_
#define KILN_BENCH_CLI_CPU_HARNESS_H_

#include <cstdint>
#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/cli/harness.h"
#include "bench/problems/flags.h"
#include "bench/reference/operands.h"
#include "kiln/plan.h"
#include "kiln/target.h"
#include "lib/client/backend.h"

namespace kiln::bench {

// Runs on the operands where they are.
class CpuHarness final : public Harness {
 public:
  absl::StatusOr<std::optional<Target>> OwnTarget() override {
    return std::nullopt;
  }
  absl::Status CheckTarget(const Target& target) override;

  absl::StatusOr<Outcome> Execute(const Plan& plan,
                                  const reference::Operands& operands,
                                  const Flags& flags) override;
  absl::StatusOr<Outcome> Execute(const reference::OperationData& data,
                                  const Target& target,
                                  const Flags& flags) override;

 private:
  absl::StatusOr<Outcome> Time(const Target& target, const Flags& flags,
                               absl::FunctionRef<absl::Status()> run);

  // Kept between runs, so that the pages of its scratch are already in memory.
  std::unique_ptr<client::Backend> backend_;
  int64_t threads_ = 0;  // As --threads gave them, so 0 stays 0.
};

}  // namespace kiln::bench

#endif  // KILN_BENCH_CLI_CPU_HARNESS_H_

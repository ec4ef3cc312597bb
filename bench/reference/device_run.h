// Runs a plan on a GPU, over copies of its Operands.

#ifndef KILN_BENCH_REFERENCE_DEVICE_RUN_H_
#define KILN_BENCH_REFERENCE_DEVICE_RUN_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/reference/operands.h"
#include "kiln/plan.h"
#include "lib/client/backend.h"
#include "lib/hip/api.h"

namespace kiln::reference {

// Releases what HIP made. Nothing could be done about a failure.
struct HipDeleter {
  void operator()(std::byte* memory) const;
  void operator()(ihipStream_t* stream) const;
};

template <typename T>
using HipOwned = std::unique_ptr<T, HipDeleter>;

// Device memory between two margins of NaN. A stray read spoils the result,
// and a stray write shows.
class DeviceBuffer {
 public:
  static absl::StatusOr<DeviceBuffer> CopyOf(std::span<const std::byte> bytes);

  std::byte* data() const { return memory_.get() + kMargin; }

  // Gives kDataLoss if a margin was written.
  absl::Status CopyBack(std::span<std::byte> bytes) const;

 private:
  static constexpr size_t kMargin = 4096;

  HipOwned<std::byte> memory_;
};

// Holds the copies, and a stream. The back end must be HIP's. It, the plan and
// the operands must outlive this.
class DeviceRun {
 public:
  static absl::StatusOr<DeviceRun> Create(client::Backend& backend,
                                          const Plan& plan,
                                          const Operands& operands);

  // Runs `count` times on a stream of its own, and waits. Returns the mean
  // milliseconds between two HIP events.
  absl::StatusOr<double> Time(int64_t count) const;

  // Brings the output and the workspace back to the operands.
  absl::Status CopyBack() const;

 private:
  DeviceRun(client::Backend& backend, const Plan& plan,
            const Operands& operands)
      : backend_(&backend), plan_(&plan), operands_(&operands) {}

  client::Backend* backend_;
  const Plan* plan_;
  const Operands* operands_;
  std::array<DeviceBuffer, kBufferCount> buffers_;
  HipOwned<ihipStream_t> stream_;
};

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_DEVICE_RUN_H_

// Runs a plan or an operation on a GPU, over copies of its tensors.

#ifndef KILN_BENCH_REFERENCE_DEVICE_RUN_H_
#define KILN_BENCH_REFERENCE_DEVICE_RUN_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/reference/operands.h"
#include "bench/reference/operations/data.h"
#include "kiln/hip_context.h"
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

// Holds the copies, and a stream. The back end must be HIP's. It and the other
// arguments of Create must outlive this.
class DeviceRun {
 public:
  static absl::StatusOr<DeviceRun> Create(client::Backend& backend,
                                          const Plan& plan,
                                          const Operands& operands);
  static absl::StatusOr<DeviceRun> Create(
      client::Backend& backend, const OperationData& data,
      size_t workspace_size = HipContext::kOperationWorkspace);

  // Runs `count` times on a stream of its own, and waits. Returns the mean
  // milliseconds between two HIP events.
  absl::StatusOr<double> Time(int64_t count) const;

  // Brings back what the runs have written.
  absl::Status CopyBack() const;

 private:
  struct Staged {
    DeviceBuffer buffer;
    std::span<std::byte> back_to;  // Empty for an input.
  };

  explicit DeviceRun(client::Backend& backend) : backend_(&backend) {}

  // Returns the copy's address. After an error in `status`, it does nothing.
  std::byte* AddCopy(std::span<std::byte> bytes, bool is_written,
                     absl::Status& status);
  absl::Status CreateStream();

  client::Backend* backend_;
  std::vector<Staged> copies_;
  std::vector<std::byte> workspace_;  // An operation's.
  HipOwned<ihipStream_t> stream_;
  std::function<absl::Status(client::Backend::Stream)> run_;
};

}  // namespace kiln::reference

#endif  // KILN_BENCH_REFERENCE_DEVICE_RUN_H_

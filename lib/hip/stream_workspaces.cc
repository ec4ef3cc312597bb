#include "lib/hip/stream_workspaces.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <new>
#include <tuple>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/hip_context.h"
#include "lib/hip/api.h"
#include "lib/hip/device.h"

namespace kiln::internal {
namespace {

constexpr size_t kBytes = HipContext::kOperationWorkspace;

}  // namespace

absl::StatusOr<std::unique_ptr<StreamWorkspaces>> StreamWorkspaces::Create() {
  std::unique_ptr<StreamWorkspaces> made(new (std::nothrow) StreamWorkspaces);
  if (made == nullptr) return absl::ResourceExhaustedError("out of memory");
  absl::Status status = CheckHip(
      hip::Malloc(&made->memory_, made->streams_.size() * kBytes), "hipMalloc");
  if (!status.ok()) return status;
  return made;
}

// HIP waits for the kernels that may still use the memory.
StreamWorkspaces::~StreamWorkspaces() {
  if (memory_ != nullptr) std::ignore = hip::Free(memory_);
}

Workspace StreamWorkspaces::WorkspaceOf(hip::Stream stream) {
  hip::CaptureStatus capture = {};
  if (reinterpret_cast<uintptr_t>(stream) == hip::kStreamPerThread ||
      hip::StreamIsCapturing(stream, &capture) != hip::Error::kSuccess ||
      capture != hip::CaptureStatus::kNone) {
    return {};
  }
  size_t i = 0;
  while (i < stream_count_ && streams_[i] != stream) ++i;
  if (i == streams_.size()) return {};
  if (i == stream_count_) streams_[stream_count_++] = stream;
  return {static_cast<std::byte*>(memory_) + i * kBytes, kBytes};
}

absl::Status StreamWorkspaces::Lend(
    hip::Stream stream,
    absl::FunctionRef<absl::Status(const Workspace&)> enqueue) {
  const std::scoped_lock lock(mutex_);
  return enqueue(WorkspaceOf(stream));
}

}  // namespace kiln::internal

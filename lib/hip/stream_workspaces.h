#ifndef KILN_LIB_HIP_STREAM_WORKSPACES_H_
#define KILN_LIB_HIP_STREAM_WORKSPACES_H_

#include <array>
#include <cstddef>
#include <memory>
#include <mutex>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "lib/hip/api.h"

namespace kiln::internal {

// Workspaces for operations, since most of MIOpen's signatures bring none.
//
// Only a stream's own order keeps two runs from using one workspace at once. So
// each of the first few streams gets one to itself, for good. Any other gets
// none, and neither does a capture, whose graph may be launched on any stream.
// That changes only the speed.
class StreamWorkspaces {
 public:
  // Allocates on the current device.
  static absl::StatusOr<std::unique_ptr<StreamWorkspaces>> Create();

  StreamWorkspaces(const StreamWorkspaces&) = delete;
  StreamWorkspaces& operator=(const StreamWorkspaces&) = delete;
  ~StreamWorkspaces();

  // Calls `enqueue` while no other thread does, so that one operation's
  // launches stay together.
  absl::Status Lend(hip::Stream stream,
                    absl::FunctionRef<absl::Status(const Workspace&)> enqueue);

 private:
  StreamWorkspaces() = default;

  Workspace WorkspaceOf(hip::Stream stream);

  void* memory_ = nullptr;
  std::mutex mutex_;
  std::array<hip::Stream, 4> streams_ = {};
  size_t stream_count_ = 0;
};

}  // namespace kiln::internal

#endif  // KILN_LIB_HIP_STREAM_WORKSPACES_H_

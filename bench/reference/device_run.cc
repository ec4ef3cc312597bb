#include "bench/reference/device_run.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/reference/operands.h"
#include "bench/reference/operations/data.h"
#include "bench/reference/run_operands.h"
#include "kiln/plan.h"
#include "lib/client/backend.h"
#include "lib/hip/api.h"
#include "lib/hip/device.h"

namespace kiln::reference {
namespace {

using internal::CheckHip;

constexpr std::byte kMarginByte{0xff};

absl::Status Copy(void* to, const void* from, size_t bytes,
                  hip::CopyKind kind) {
  return CheckHip(hip::Memcpy(to, from, bytes, kind), "hipMemcpy");
}

}  // namespace

void HipDeleter::operator()(std::byte* memory) const {
  std::ignore = hip::Free(memory);
}
void HipDeleter::operator()(ihipStream_t* stream) const {
  std::ignore = hip::StreamDestroy(stream);
}

absl::StatusOr<DeviceBuffer> DeviceBuffer::CopyOf(
    std::span<const std::byte> bytes) {
  void* memory = nullptr;
  absl::Status status =
      CheckHip(hip::Malloc(&memory, bytes.size() + 2 * kMargin), "hipMalloc");
  if (!status.ok()) return status;
  DeviceBuffer buffer;
  buffer.memory_.reset(static_cast<std::byte*>(memory));
  const std::vector<std::byte> margin(kMargin, kMarginByte);
  std::byte* to = buffer.memory_.get();
  for (const auto part : {std::span(margin), bytes, std::span(margin)}) {
    status.Update(
        Copy(to, part.data(), part.size(), hip::CopyKind::kHostToDevice));
    to += part.size();
  }
  if (!status.ok()) return status;
  return buffer;
}

absl::Status DeviceBuffer::CopyBack(std::span<std::byte> bytes) const {
  std::vector<std::byte> margins(2 * kMargin);
  absl::Status status;
  const std::byte* from = memory_.get();
  for (const auto part : {std::span(margins).first(kMargin), bytes,
                          std::span(margins).last(kMargin)}) {
    status.Update(
        Copy(part.data(), from, part.size(), hip::CopyKind::kDeviceToHost));
    from += part.size();
  }
  if (status.ok() &&
      std::ranges::count(margins, kMarginByte) != std::ssize(margins)) {
    return absl::DataLossError("a kernel wrote outside its buffer");
  }
  return status;
}

std::byte* DeviceRun::AddCopy(std::span<std::byte> bytes, bool is_written,
                              absl::Status& status) {
  if (!status.ok()) return nullptr;
  absl::StatusOr<DeviceBuffer> buffer = DeviceBuffer::CopyOf(bytes);
  status = buffer.status();
  if (!status.ok()) return nullptr;
  copies_.push_back({*std::move(buffer), is_written ? bytes : bytes.first(0)});
  return copies_.back().buffer.data();
}

absl::Status DeviceRun::CreateStream() {
  hip::Stream stream = nullptr;
  absl::Status status = CheckHip(hip::StreamCreate(&stream), "hipStreamCreate");
  stream_.reset(stream);
  return status;
}

absl::StatusOr<DeviceRun> DeviceRun::Create(client::Backend& backend,
                                            const Plan& plan,
                                            const Operands& operands) {
  DeviceRun run(backend);
  absl::Status status = run.CreateStream();
  Operands::Addresses addresses;
  for (size_t i = 0; i < addresses.size(); ++i) {
    addresses[i] = run.AddCopy(
        operands.bytes(i), i == operands.output() || i == kWorkspace, status);
  }
  if (!status.ok()) return status;
  run.run_ = [&backend, &plan, &operands, addresses](hip::Stream stream) {
    return RunOperands(backend, plan, operands, addresses, stream);
  };
  return run;
}

absl::StatusOr<DeviceRun> DeviceRun::Create(client::Backend& backend,
                                            const OperationData& data,
                                            size_t workspace_size) {
  DeviceRun run(backend);
  absl::Status status = run.CreateStream();
  std::vector<std::byte*> addresses;
  for (const OperationData::Buffer& buffer : data.buffers()) {
    addresses.push_back(
        run.AddCopy(buffer.memory.bytes(), buffer.is_written, status));
  }
  run.workspace_.assign(workspace_size, kMarginByte);
  const Workspace workspace = {run.AddCopy(run.workspace_, true, status),
                               workspace_size};
  if (!status.ok()) return status;
  run.run_ = [&backend, operation = data.At(addresses),
              workspace](hip::Stream stream) {
    return backend.Run(operation, workspace, stream);
  };
  return run;
}

absl::StatusOr<double> DeviceRun::Time(int64_t count) const {
  return TimeRuns(
      *backend_, count, [&] { return run_(stream_.get()); }, stream_.get());
}

absl::Status DeviceRun::CopyBack() const {
  absl::Status status;
  for (const auto& [buffer, back_to] : copies_) {
    if (!back_to.empty()) status.Update(buffer.CopyBack(back_to));
  }
  return status;
}

}  // namespace kiln::reference

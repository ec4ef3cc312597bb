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

absl::StatusOr<DeviceRun> DeviceRun::Create(client::Backend& backend,
                                            const Plan& plan,
                                            const Operands& operands) {
  DeviceRun run(backend, plan, operands);
  for (size_t i = 0; i < run.buffers_.size(); ++i) {
    absl::StatusOr<DeviceBuffer> buffer =
        DeviceBuffer::CopyOf(operands.bytes(i));
    if (!buffer.ok()) return buffer.status();
    run.buffers_[i] = *std::move(buffer);
  }
  hip::Stream stream = nullptr;
  absl::Status status = CheckHip(hip::StreamCreate(&stream), "hipStreamCreate");
  run.stream_.reset(stream);
  if (!status.ok()) return status;
  return run;
}

absl::StatusOr<double> DeviceRun::Time(int64_t count) const {
  Operands::Addresses addresses;
  std::ranges::transform(buffers_, addresses.begin(), &DeviceBuffer::data);
  return TimeOperands(*backend_, *plan_, *operands_, addresses, count,
                      stream_.get());
}

absl::Status DeviceRun::CopyBack() const {
  absl::Status status;
  for (const size_t i : {size_t{operands_->output()}, size_t{kWorkspace}}) {
    status.Update(buffers_[i].CopyBack(operands_->bytes(i)));
  }
  return status;
}

}  // namespace kiln::reference

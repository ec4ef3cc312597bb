#include "lib/cpu/prepared_weights.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/cpu/kernel_set.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/fingerprint.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/workers.h"

namespace kiln::internal {
namespace {

constexpr size_t kHeaderBytes = 64;

struct Header {
  uint64_t packing;
  uint64_t bytes;
};

}  // namespace

uint64_t PackingOf(const Plan& plan) {
  const Shape& shape = Access::ShapeOf(plan.problem());
  const CpuSolver& solver = CpuSolverOf(plan);
  Fingerprint fingerprint;
  fingerprint.Add(std::string_view(kVersion), plan.target().architecture(),
                  solver.traits().id, shape.direction, shape.type, shape.groups,
                  shape.in_channels, shape.out_channels, shape.filter,
                  shape.w_strides);
  solver.AddPacking(SettingOf(plan), fingerprint);
  return fingerprint.value();
}

absl::StatusOr<size_t> PreparedSize(const Plan& plan) {
  if (plan.target().is_gpu() ||
      plan.problem().direction() == Direction::kBackwardWeights) {
    return absl::UnimplementedError(
        "a CpuContext prepares weights only for forward and backward data on a "
        "CPU");
  }
  const cpu::Count words = CpuSolverOf(plan).PreparedWords(SettingOf(plan));
  if (words >= cpu::Count{1} << 60) {
    return absl::ResourceExhaustedError(
        "the prepared weights would pass 2^62 bytes");
  }
  return kHeaderBytes + static_cast<size_t>(words) * sizeof(cpu::Word);
}

absl::Status PrepareOnCpu(const cpu::KernelSet& kernels, const Plan& plan,
                          const void* w, void* prepared, size_t size,
                          Workers& workers) {
  const absl::StatusOr<size_t> needed = PreparedSize(plan);
  if (!needed.ok()) return needed.status();
  absl::Status status = CheckPreparation(plan, w, prepared, size, *needed);
  if (!status.ok()) return status;

  // No byte is left as it was, so equal weights give equal buffers.
  std::memset(prepared, 0, *needed);
  // It writes about a word in a nanosecond.
  const Workers::Turn turn(workers,
                           static_cast<int64_t>(*needed / sizeof(cpu::Word)));
  CpuSolverOf(plan).Prepare(
      {SettingOf(plan), kernels}, w,
      reinterpret_cast<cpu::Word*>(static_cast<std::byte*>(prepared) +
                                   kHeaderBytes),
      turn);
  const Header header = {PackingOf(plan), *needed};
  std::memcpy(prepared, &header, sizeof(header));
  return absl::OkStatus();
}

absl::StatusOr<const void*> OpenPrepared(const Plan& plan, const void* prepared,
                                         size_t size) {
  Header header = {};
  if (size >= kHeaderBytes) std::memcpy(&header, prepared, sizeof(header));
  if (header.packing != PackingOf(plan)) {
    return absl::InvalidArgumentError(
        "the weights were not prepared for this plan");
  }
  if (absl::Status fits = CheckPreparedSize(size, header.bytes); !fits.ok()) {
    return fits;
  }
  return static_cast<const std::byte*>(prepared) + kHeaderBytes;
}

}  // namespace kiln::internal

#include "lib/cpu/prepared_weights.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kernels/cpu/kernel_set.h"
#include "kiln/convolution.h"
#include "kiln/internal/choice.h"
#include "kiln/internal/shape.h"
#include "kiln/kiln.h"
#include "lib/core/access.h"
#include "lib/core/arguments.h"
#include "lib/cpu/cpu_solver.h"
#include "lib/cpu/model/costs.h"
#include "lib/cpu/workers.h"

namespace kiln::internal {
namespace {

constexpr size_t kHeaderBytes = 64;

struct Header {
  uint64_t fingerprint;
  uint64_t bytes;
};

// A hash of everything that the prepared words depend on. They do not depend on
// the batch, or on the strides of x and y.
uint64_t Fingerprint(const Plan& plan) {
  uint64_t hash = 0;
  const auto add = [&](int64_t value) {
    hash =
        (hash ^ hash >> 32 ^ static_cast<uint64_t>(value)) * 0x9e3779b97f4a7c15;
  };
  const auto add_all = [&](const auto& values) {
    for (const auto value : values) add(value);
  };
  const Shape& shape = Access::ShapeOf(plan.problem());
  const Choice& choice = Access::ChoiceOf(plan);
  add_all(std::string_view(kVersion));
  add_all(plan.target().architecture());
  add(choice.solver->traits().id);
  add_all(choice.config);
  add(static_cast<int64_t>(shape.direction));
  add(static_cast<int64_t>(shape.type));
  for (const int64_t count :
       {shape.groups, shape.in_channels, shape.out_channels}) {
    add(count);
  }
  for (const Spatial* axes : {&shape.input, &shape.filter, &shape.output,
                              &shape.stride, &shape.dilation, &shape.pad}) {
    add_all(*axes);
  }
  add_all(shape.w_strides);
  return hash;
}

}  // namespace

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
  const Header header = {Fingerprint(plan), *needed};
  std::memcpy(prepared, &header, sizeof(header));
  return absl::OkStatus();
}

absl::StatusOr<const void*> OpenPrepared(const Plan& plan, const void* prepared,
                                         size_t size) {
  Header header = {};
  if (size >= kHeaderBytes) std::memcpy(&header, prepared, sizeof(header));
  if (header.fingerprint != Fingerprint(plan)) {
    return absl::InvalidArgumentError(
        "the weights were not prepared for this plan");
  }
  if (absl::Status fits = CheckPreparedSize(size, header.bytes); !fits.ok()) {
    return fits;
  }
  return static_cast<const std::byte*>(prepared) + kHeaderBytes;
}

}  // namespace kiln::internal

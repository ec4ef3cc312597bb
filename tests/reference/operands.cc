#include "tests/reference/operands.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "tests/reference/elements.h"
#include "tests/reference/guarded_buffer.h"

namespace kiln::reference {
namespace {

constexpr std::byte kNanByte{0xff};

struct Dimension {
  int64_t stride;
  int64_t length;
};

// `dimensions` are in falling order of stride.
void VisitRuns(std::span<const Dimension> dimensions, int64_t offset,
               int64_t run, absl::FunctionRef<void(int64_t, int64_t)> visit) {
  if (dimensions.empty()) return visit(offset, run);
  for (int64_t i = 0; i < dimensions[0].length; ++i) {
    VisitRuns(dimensions.subspan(1), offset + i * dimensions[0].stride, run,
              visit);
  }
}

// Draws from a palette, since rounding each of billions of elements is slow.
template <typename Bits>
void Fill(const Tensor& tensor, uint64_t seed, int significant_bits,
          void* data) {
  constexpr int64_t kColours = 1024;
  std::array<Bits, kColours> palette;
  for (int64_t i = 0; i < kColours; ++i) {
    // Each value comes with its negative, so that the mean is 0.
    const double unit = std::ldexp(
        static_cast<double>(Scramble(seed + i / 2) >> (64 - significant_bits)),
        -significant_bits);
    const double value = tensor.type() == DataType::kInt8
                             ? static_cast<double>(i % 256 - 128)
                             : (i % 2 == 0 ? unit : -unit);
    WriteElement(tensor.type(), value, palette.data(), i);
  }
  ForEachRun(tensor, [&](int64_t offset, int64_t count) {
    for (int64_t i = offset; i < offset + count; ++i) {
      static_cast<Bits*>(data)[i] = palette[Scramble(seed - i) % kColours];
    }
  });
}

}  // namespace

void ForEachRun(const Tensor& tensor,
                absl::FunctionRef<void(int64_t, int64_t)> visit) {
  std::vector<Dimension> dimensions;
  for (size_t i = 0; i < tensor.lengths().size(); ++i) {
    if (tensor.lengths()[i] > 1) {
      dimensions.push_back({tensor.strides()[i], tensor.lengths()[i]});
    }
  }
  std::ranges::sort(dimensions, std::ranges::greater(), &Dimension::stride);
  int64_t run = 1;
  for (; !dimensions.empty() && dimensions.back().stride == run;
       dimensions.pop_back()) {
    run *= dimensions.back().length;
  }
  VisitRuns(dimensions, 0, run, visit);
}

absl::StatusOr<Operands> Operands::Create(const Plan& plan,
                                          const OperandOptions& options) {
  const Problem& problem = plan.problem();
  std::vector<GuardedBuffer> memory;
  for (const size_t bytes : {problem.x().bytes(), problem.w().bytes(),
                             problem.y().bytes(), plan.workspace_size()}) {
    absl::StatusOr<GuardedBuffer> buffer =
        GuardedBuffer::Create(bytes, options.guard);
    if (!buffer.ok()) return buffer.status();
    memory.push_back(*std::move(buffer));
  }
  Operands operands(problem, std::move(memory));
  for (const Role role : kRoles) {
    if (role == operands.output()) continue;
    const Tensor& tensor = operands.tensor(role);
    std::ranges::fill(operands.bytes(role), kNanByte);
    const auto fill = tensor.type() == DataType::kFp32   ? Fill<float>
                      : tensor.type() == DataType::kInt8 ? Fill<int8_t>
                                                         : Fill<uint16_t>;
    fill(tensor, Scramble(options.seed * kRoles.size() + role),
         options.significant_bits, operands.bytes(role).data());
  }
  operands.PoisonOutputAndWorkspace();
  return operands;
}

const Tensor& Operands::tensor(Role role) const {
  if (role == kW) return problem_.w();
  return role == kX ? problem_.x() : problem_.y();
}

Role Operands::output() const {
  if (problem_.direction() == Direction::kForward) return kY;
  return problem_.direction() == Direction::kBackwardData ? kX : kW;
}

Buffers Operands::buffers() const {
  std::byte* const x = memory_[kX].data();
  std::byte* const w = memory_[kW].data();
  std::byte* const y = memory_[kY].data();
  if (output() == kY) return Buffers::Forward(x, w, y);
  return output() == kX ? Buffers::BackwardData(y, w, x)
                        : Buffers::BackwardWeights(x, y, w);
}

std::byte Operands::poison() const {
  return tensor(output()).type() == DataType::kInt32 ? std::byte{0x80}
                                                     : kNanByte;
}

void Operands::PoisonOutputAndWorkspace() const {
  std::ranges::fill(bytes(output()), poison());
  std::ranges::fill(memory_.back().bytes(), kNanByte);
}

}  // namespace kiln::reference

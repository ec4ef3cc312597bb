#include "bench/reference/operands.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "bench/reference/elements.h"
#include "bench/reference/guarded_buffer.h"
#include "bench/reference/matrix_arithmetic.h"
#include "bench/reference/pattern.h"
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "kiln/internal/type_table.h"
#include "kiln/operation.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "lib/core/access.h"
#include "lib/dispatch/solver.h"

namespace kiln::reference {
namespace {

constexpr std::byte kNanByte{0xff};

struct Dimension {
  int64_t stride;
  int64_t length;
  size_t number;  // Among the tensor's.
};

// `dimensions` are in falling order of stride.
void VisitRanges(std::span<const Dimension> dimensions, int64_t offset,
                 int64_t count,
                 absl::FunctionRef<void(int64_t, int64_t)> visit) {
  if (dimensions.empty()) return visit(offset, count);
  for (int64_t i = 0; i < dimensions[0].length; ++i) {
    VisitRanges(dimensions.subspan(1), offset + i * dimensions[0].stride, count,
                visit);
  }
}

// The dimensions that move an offset, in falling order of stride.
using Dimensions = absl::InlinedVector<Dimension, 5>;

Dimensions DimensionsOf(const Tensor& tensor) {
  Dimensions dimensions;
  for (size_t i = 0; i < tensor.lengths().size(); ++i) {
    if (tensor.lengths()[i] > 1 && tensor.strides()[i] > 0) {
      dimensions.push_back({tensor.strides()[i], tensor.lengths()[i], i});
    }
  }
  std::ranges::sort(dimensions, std::ranges::greater(), &Dimension::stride);
  return dimensions;
}

// Seeks places on `dimensions` whose offsets add up to `offset`. `last` is the
// most that they can add up to. Only if dimensions overlap can more than one
// place on the first leave a remainder that the others might reach.
bool FindPlaces(std::span<const Dimension> dimensions, int64_t offset,
                int64_t last, Index& index) {
  if (dimensions.empty()) return offset == 0;
  const auto [stride, length, number] = dimensions[0];
  const int64_t rest = last - (length - 1) * stride;
  for (int64_t i = std::min(offset / stride, length - 1);
       i >= 0 && offset - i * stride <= rest; --i) {
    index[number] = i;
    if (FindPlaces(dimensions.subspan(1), offset - i * stride, rest, index)) {
      return true;
    }
  }
  return false;
}

}  // namespace

void ForEachRange(const Tensor& tensor,
                  absl::FunctionRef<void(int64_t, int64_t)> visit) {
  if (tensor.size() == 0) return;
  Dimensions dimensions = DimensionsOf(tensor);
  int64_t count = 1;
  for (; !dimensions.empty() && dimensions.back().stride <= count;
       dimensions.pop_back()) {
    count += (dimensions.back().length - 1) * dimensions.back().stride;
  }
  VisitRanges(dimensions, 0, count, visit);
}

std::optional<Index> IndexAt(const Tensor& tensor, int64_t offset) {
  const auto size = static_cast<int64_t>(tensor.size());
  if (offset < 0 || offset >= size) return std::nullopt;
  Index index = {};
  if (!FindPlaces(DimensionsOf(tensor), offset, size - 1, index)) {
    return std::nullopt;
  }
  return index;
}

absl::StatusOr<Operands> Operands::Create(const Plan& plan,
                                          const OperandOptions& options) {
  const Problem& problem = plan.problem();
  const FusionOptions fusion = options.fusion.value_or(FusionOptions());
  Operands operands(problem, options);
  operands.ExpectAccuracyOf(plan);
  const Tensor& output = operands.tensor(operands.output());
  const auto channels = static_cast<size_t>(problem.y().lengths()[1]);
  const size_t bias_bytes =
      operands.rescales() ? sizeof(int32_t) : internal::SizeOf(output.type());
  // Enough for a GPU to spread a bias gradient over its CUs.
  constexpr size_t kBiasGradientWorkspace = size_t{1} << 20;
  for (const size_t bytes :
       {problem.x().bytes(), problem.w().bytes(), problem.y().bytes(),
        options.bias_gradient ? kBiasGradientWorkspace : plan.workspace_size(),
        fusion.residual == FusionOptions::Residual::kSeparate ? output.bytes()
                                                              : 0,
        fusion.has_bias ? channels * bias_bytes : 0,
        fusion.has_channel_scales ? channels * sizeof(float) : 0}) {
    absl::StatusOr<GuardedBuffer> buffer =
        GuardedBuffer::Create(bytes, options.guard, options.sparse);
    if (!buffer.ok()) return buffer.status();
    operands.memory_.push_back(*std::move(buffer));
  }
  for (const Role role : kRoles) {
    operands.patterns_.emplace_back(
        operands.tensor(role).type(),
        Scramble(options.seed * kRoles.size() + role), options.significant_bits,
        options.small_integers);
  }
  operands.FillChannels();
  if (options.sparse) return operands;

  for (const Role role : kRoles) {
    const std::span<std::byte> bytes =
        operands.bytes(role == operands.output() ? size_t{kResidual} : role);
    std::ranges::fill(bytes, kNanByte);
    if (!bytes.empty()) operands.Fill(role, bytes);
  }
  for (size_t i = 0; options.bias_gradient && i < problem.x().size(); ++i) {
    WriteElement(problem.x().type(), 1, operands.bytes(kX).data(),
                 static_cast<int64_t>(i));
  }
  operands.PoisonOutputAndWorkspace();
  return operands;
}

void Operands::FillChannels() const {
  const int64_t channels = problem_.y().lengths()[1];
  const bool has_bias = !bytes(kBias).empty();
  if (has_bias && !rescales()) {
    // Negative offsets are no part of y's pattern.
    pattern(kY).Copy(-channels, channels, bytes(kBias).data());
  }
  for (int64_t i = 0; i < channels && rescales(); ++i) {
    const double unit =
        std::ldexp(static_cast<double>(Scramble(options_.seed + i)), -64);
    if (has_bias) {
      WriteElement(DataType::kInt32, 40000 * (unit - 0.5), bytes(kBias).data(),
                   i);
    }
    if (bytes(kChannelScales).empty()) continue;
    WriteElement(DataType::kFp32, 0.5 + unit, bytes(kChannelScales).data(), i);
  }
}

void Operands::Fill(Role role, std::span<std::byte> bytes) const {
  const size_t size = internal::SizeOf(tensor(role).type());
  ForEachRange(tensor(role), [&](int64_t offset, int64_t count) {
    pattern(role).Copy(offset, count, &bytes[offset * size]);
  });
}

void Operands::ExpectAccuracyOf(const Plan& plan) {
  const auto& traits = internal::Access::ChoiceOf(plan).solver->traits();
  // A fold needs the same policy as Winograd, but is as accurate as a GEMM.
  if (traits.algorithm == internal::Algorithm::kWinograd) {
    winograd_ = traits.winograd;
  }
  arithmetic_ = options_.bias_gradient ? MatrixArithmetic::kIeee
                                       : MatrixArithmeticOf(plan);
  // The GPU's transforms only halve; the CPU's have irrational points.
  keeps_integers_ = winograd_ == Winograd::kNone || plan.target().is_gpu();
}

Buffers Operands::BuffersWith(PreparedWeights w) const {
  std::byte* const x = bytes(kX).data();
  std::byte* const y = bytes(kY).data();
  return output() == kY ? Buffers::Forward(x, w, y)
                        : Buffers::BackwardData(y, w, x);
}

const Tensor& Operands::tensor(Role role) const {
  if (role == kW) return problem_.w();
  return role == kX ? problem_.x() : problem_.y();
}

Role Operands::output() const {
  if (problem_.direction() == Direction::kForward) return kY;
  return problem_.direction() == Direction::kBackwardData ? kX : kW;
}

Operands::Addresses Operands::addresses() const {
  Addresses addresses;
  std::ranges::transform(memory_, addresses.begin(), &GuardedBuffer::data);
  for (const Role role : kRoles) {
    if (tensor(role).size() == 0) addresses[role] = nullptr;
  }
  return addresses;
}

Buffers Operands::BuffersAt(const Addresses& addresses) const {
  const auto [x, w, y, workspace, residual, bias, channel_scales] = addresses;
  Fusion fusion = options_.fusion.value_or(FusionOptions()).parameters;
  if (!bytes(kResidual).empty()) fusion.residual = residual;
  if (is_in_place()) fusion.residual = addresses[output()];
  if (!bytes(kBias).empty()) fusion.bias = bias;
  if (!bytes(kChannelScales).empty()) {
    fusion.channel_scales = reinterpret_cast<const float*>(channel_scales);
  }
  return (output() == kY   ? Buffers::Forward(x, w, y)
          : output() == kX ? Buffers::BackwardData(y, w, x)
                           : Buffers::BackwardWeights(x, y, w))
      .With(fusion);
}

Operation Operands::BiasGradientAt(const Addresses& addresses) const {
  const Tensor& dy = problem_.y();
  const Dims lengths(dy.lengths().begin(), dy.lengths().end());
  const Dims strides(dy.strides().begin(), dy.strides().end());
  return Operation::Reduce({}, {addresses[kY], lengths, dy.type(), strides},
                           {addresses[kW], {1, lengths[1]}, dy.type()})
      .value();
}

bool Operands::rescales() const {
  return problem_.w().type() == DataType::kInt8 &&
         problem_.y().type() != DataType::kInt32;
}

bool Operands::is_in_place() const {
  return options_.fusion.has_value() &&
         options_.fusion->residual == FusionOptions::Residual::kInPlace;
}

std::byte Operands::poison() const {
  return internal::IsFloat(tensor(output()).type()) ? kNanByte
                                                    : std::byte{0x80};
}

void Operands::PoisonOutputAndWorkspace() const {
  std::ranges::fill(bytes(output()), poison());
  std::ranges::fill(bytes(kWorkspace), kNanByte);
  if (is_in_place()) Fill(output(), bytes(output()));
}

}  // namespace kiln::reference

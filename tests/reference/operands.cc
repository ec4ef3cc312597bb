#include "tests/reference/operands.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kiln/buffers.h"
#include "kiln/convolution.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "tests/reference/guarded_buffer.h"
#include "tests/reference/pattern.h"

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

std::optional<Index> IndexAt(const Tensor& tensor, int64_t offset) {
  const auto strides = tensor.strides();
  Index index = {};
  // Each stride reaches past all the smaller ones, so the largest goes first.
  for (int64_t above = std::numeric_limits<int64_t>::max(); offset > 0;) {
    size_t next = strides.size();
    for (size_t i = 0; i < strides.size(); ++i) {
      if (tensor.lengths()[i] > 1 && strides[i] < above &&
          (next == strides.size() || strides[i] > strides[next])) {
        next = i;
      }
    }
    if (next == strides.size()) break;
    above = strides[next];
    index[next] = std::min(offset / above, tensor.lengths()[next] - 1);
    offset -= index[next] * above;
  }
  return offset == 0 ? std::optional(index) : std::nullopt;
}

absl::StatusOr<Operands> Operands::Create(const Plan& plan,
                                          const OperandOptions& options) {
  const Problem& problem = plan.problem();
  std::vector<GuardedBuffer> memory;
  for (const size_t bytes : {problem.x().bytes(), problem.w().bytes(),
                             problem.y().bytes(), plan.workspace_size()}) {
    absl::StatusOr<GuardedBuffer> buffer =
        GuardedBuffer::Create(bytes, options.guard, options.sparse);
    if (!buffer.ok()) return buffer.status();
    memory.push_back(*std::move(buffer));
  }
  Operands operands(problem, options, std::move(memory));
  for (const Role role : kRoles) {
    const Tensor& tensor = operands.tensor(role);
    const Pattern& pattern = operands.patterns_.emplace_back(
        tensor.type(), Scramble(options.seed * kRoles.size() + role),
        options.significant_bits, options.small_integers);
    if (role == operands.output() || options.sparse) continue;
    std::ranges::fill(operands.bytes(role), kNanByte);
    const size_t size = tensor.bytes() / tensor.size();
    ForEachRun(tensor, [&](int64_t offset, int64_t count) {
      pattern.Copy(offset, count, &operands.bytes(role)[offset * size]);
    });
  }
  if (!options.sparse) operands.PoisonOutputAndWorkspace();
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
  return BuffersAt(
      {memory_[kX].data(), memory_[kW].data(), memory_[kY].data()});
}

Buffers Operands::BuffersAt(const std::array<std::byte*, 3>& copies) const {
  const auto [x, w, y] = copies;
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

#include "bench/simulator/spot_check.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <iterator>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "bench/reference/operands.h"
#include "bench/reference/pattern.h"
#include "bench/reference/verify.h"
#include "bench/simulator/chosen_copies.h"
#include "bench/simulator/chosen_workgroups.h"
#include "bench/simulator/memory.h"
#include "bench/simulator/simulate.h"
#include "bench/simulator/simulator.h"
#include "kiln/convolution.h"
#include "kiln/internal/shape.h"
#include "kiln/internal/type_table.h"
#include "kiln/plan.h"
#include "kiln/problem.h"
#include "lib/core/access.h"
#include "lib/core/empty_tensors.h"

namespace kiln::simulator {
namespace {

using reference::Index;
using reference::kW;
using reference::kX;
using reference::kY;
using reference::Role;

// How many products the reference may spend on outputs that are no landmark's.
constexpr int64_t kReferenceBudget = 200'000'000;

int64_t ElementSize(const Tensor& tensor) {
  return internal::SizeOf(tensor.type());
}

std::vector<int64_t> Landmarks(const Tensor& tensor) {
  std::set<int64_t> offsets = {0, static_cast<int64_t>(tensor.size()) - 1};
  for (const int64_t limit : {int64_t{1} << 31, int64_t{1} << 32}) {
    for (const int64_t offset : {limit, limit / ElementSize(tensor)}) {
      offsets.insert({offset - 1, offset});
    }
  }
  std::erase_if(offsets, [&](int64_t offset) {
    return !reference::IndexAt(tensor, offset).has_value();
  });
  return {offsets.begin(), offsets.end()};
}

// The offset of an output whose sum has the given element in it, if any has.
// Roles are the Shape's, and `index` is 3-D.
int64_t OutputNear(const internal::Shape& shape, Role role,
                   const Index& index) {
  std::array<Index, 3> at = {};
  at[role] = index;
  const int64_t filter = role == kX
                             ? index[1] / shape.in_channels * shape.out_channels
                         : role == kW ? index[0]
                                      : index[1];
  const int64_t channel = role == kY ? 0 : index[1] % shape.in_channels;
  at[kX][0] = at[kY][0] = role == kW ? 0 : index[0];
  at[kX][1] = filter / shape.out_channels * shape.in_channels + channel;
  at[kW][0] = at[kY][1] = filter;
  at[kW][1] = channel;
  for (size_t axis = 0; axis < internal::kSpatialAxes; ++axis) {
    int64_t& input = at[kX][2 + axis];
    int64_t& tap = at[kW][2 + axis];
    int64_t& output = at[kY][2 + axis];
    const int64_t stride = shape.stride[axis];
    const int64_t dilation = shape.dilation[axis];
    const int64_t pad = shape.pad[axis];
    if (role != kY) {
      output = role == kW ? shape.output[axis] / 2
                          : std::clamp<int64_t>((input + pad) / stride, 0,
                                                shape.output[axis] - 1);
    }
    if (role != kW) {
      tap = std::clamp<int64_t>(
          (input + pad - output * stride + dilation - 1) / dilation, 0,
          shape.filter[axis] - 1);
    }
    if (role != kX) {
      input = std::clamp<int64_t>(output * stride + tap * dilation - pad, 0,
                                  shape.input[axis] - 1);
    }
  }
  const auto offset = [](const Index& place, const internal::Strides& strides) {
    return std::inner_product(place.begin(), place.end(), strides.begin(),
                              int64_t{0});
  };
  if (shape.direction == Direction::kForward) {
    return offset(at[kY], shape.y_strides);
  }
  return shape.direction == Direction::kBackwardData
             ? offset(at[kX], shape.x_strides)
             : offset(at[kW], shape.w_strides);
}

// The offsets of the outputs that bring in the landmarks.
std::set<int64_t> WantedOutputs(const reference::Operands& operands) {
  const Problem& problem = operands.problem();
  if (internal::HasEmptyTensor(problem)) {
    const std::vector<int64_t> own =
        Landmarks(operands.tensor(operands.output()));
    return {own.begin(), own.end()};
  }
  std::set<int64_t> wanted;
  for (const Role role : reference::kRoles) {
    const Tensor& tensor = operands.tensor(role);
    const bool swaps = role != kW && internal::Access::IsTransposed(problem);
    for (const int64_t offset : Landmarks(tensor)) {
      Index index = reference::IndexAt(tensor, offset).value_or(Index());
      std::rotate(index.begin() + 2,
                  index.begin() + std::ssize(tensor.lengths()), index.end());
      wanted.insert(OutputNear(internal::Access::ShapeOf(problem),
                               swaps ? (role == kX ? kY : kX) : role, index));
    }
  }
  return wanted;
}

}  // namespace

absl::StatusOr<SpotCheck> CheckChosenWorkgroups(
    const Convolution& convolution, const Plan& plan,
    reference::OperandOptions options) {
  if (internal::WritesNothing(plan.problem())) return SpotCheck();
  options.sparse = true;
  const auto operands = reference::Operands::Create(plan, options);
  if (!operands.ok()) return operands.status();
  const Tensor& output = operands->tensor(operands->output());
  const std::set<int64_t> wanted = WantedOutputs(*operands);
  std::set<int64_t> bytes;
  for (const int64_t offset : wanted) {
    bytes.insert(offset * ElementSize(output));
  }
  std::deque<std::vector<Grid>> copies = ChooseCopies(plan, bytes);
  const auto choose = [&](const PendingLaunch& launch) {
    if (!launch.kernel.starts_with("repack")) {
      return ChooseWorkgroups(launch, bytes);
    }
    std::vector<Grid> chosen = std::move(copies.front());
    copies.pop_front();
    return chosen;
  };
  Simulator simulator({.choose = choose, .counts_conflicts = true});
  const std::array<Region*, 3> regions = MapOperands(simulator, *operands);
  SpotCheck check;
  for (const Role role : reference::kRoles) {
    regions[role]->Record(Landmarks(operands->tensor(role)));
    check.landmarks += std::ssize(regions[role]->untouched());
  }

  absl::Status status = RunMapped(simulator, plan, *operands);
  if (!status.ok() && !absl::IsDataLoss(status)) return status;
  check.counters = simulator.counters();
  check.landmarks_touched = check.landmarks;
  for (const Region* region : regions) {
    check.landmarks_touched -= std::ssize(region->untouched());
  }
  const Region& written = *regions[operands->output()];
  if (!status.ok() || !written.untouched().empty()) {
    check.verdict = reference::Verdict::Failed(
        status.ok() ? "a landmark of the output was not written"
                    : status.message());
    return check;
  }

  // The wanted outputs, and a fair draw from all that were written.
  std::vector<int64_t> offsets = written.written();
  std::ranges::sort(offsets, {}, reference::Scramble);
  const double terms = reference::FlopCount(convolution, plan.problem()) / 2 /
                       static_cast<double>(output.size());
  offsets.resize(std::min(
      offsets.size(), static_cast<size_t>(kReferenceBudget / (terms + 100))));
  std::set<int64_t> compared = wanted;
  compared.insert(offsets.begin(), offsets.end());
  std::vector<Index> indexes;
  indexes.reserve(compared.size());
  for (const int64_t offset : compared) {
    indexes.push_back(reference::IndexAt(output, offset).value_or(Index()));
  }
  check.verdict = reference::Verify(convolution, *operands, {.only = indexes});
  return check;
}

}  // namespace kiln::simulator

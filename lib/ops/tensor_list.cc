#include "lib/ops/tensor_list.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kiln/convolution.h"
#include "kiln/data_type.h"
#include "kiln/internal/traversal.h"
#include "kiln/internal/type_table.h"
#include "kiln/operation.h"
#include "kiln/problem.h"
#include "lib/core/tensor.h"

namespace kiln::internal {
namespace {

absl::Status CheckType(std::string_view name, DataType type, Rules rules) {
  if ((rules & kIndexes) != 0) {
    if (type == DataType::kUint8 || type == DataType::kUint16 ||
        type == DataType::kInt32) {
      return absl::OkStatus();
    }
    return Invalid(name, " is ", Name(type),
                   "; it must be uint8, uint16 or int32");
  }
  if (IsKnown(type) && IsFloat(type)) return absl::OkStatus();
  return absl::UnimplementedError(absl::StrCat(
      name, " is ", Name(type), "; it must be fp32, fp16 or bf16"));
}

// The tensor's stride along each of the frame's dimensions, if they match. Both
// have lengths of 1 past their rank.
std::optional<PerDimension> StridesOver(const Tensor& tensor, const Dims& frame,
                                        Rules rules) {
  const auto lengths = tensor.lengths();
  PerDimension strides = {};
  size_t own = 0;
  const auto skip_ones = [&] {
    while (own < lengths.size() && lengths[own] == 1) ++own;
  };
  for (size_t i = 0; i < frame.size(); ++i) {
    if ((rules & kSqueezed) != 0) {
      if (frame[i] == 1) continue;
      skip_ones();
    }
    const int64_t length = own < lengths.size() ? lengths[own] : 1;
    if (length != frame[i] && (length != 1 || (rules & kMayRepeat) == 0)) {
      return std::nullopt;
    }
    if (length > 1 && tensor.size() > 0) strides[i] = tensor.strides()[own];
    ++own;
  }
  skip_ones();
  if (own < lengths.size()) return std::nullopt;
  return strides;
}

}  // namespace

absl::Status CheckLengths(const Frame& frame, size_t least_rank) {
  const Dims& lengths = frame.lengths;
  if (lengths.size() < least_rank || lengths.size() > kMaxRank) {
    return Invalid(frame.name, " has ", lengths.size(),
                   " dimensions; it must have from ", least_rank, " to ",
                   kMaxRank);
  }
  if (std::ranges::min(lengths) >= 0) return absl::OkStatus();
  return Invalid(frame.name, " is ", absl::StrJoin(lengths, "x"),
                 "; no length may be negative");
}

int64_t CountOf(const Dims& lengths) {
  int64_t count = 1;
  for (const int64_t length : lengths) count = MultiplyAdd(count, length);
  return count;
}

Operand TensorList::Add(std::string_view name, const InputTensor& given,
                        const Frame& frame, Rules rules, bool is_written) {
  const bool is_absent = IsAbsent(given);
  if (!status_.ok() || (is_absent && (rules & kOptional) != 0)) return {};
  Tensor tensor = TensorBuilder::Empty();
  status_ = is_absent ? Invalid(name, " is missing") : CheckLengths(frame);
  if (status_.ok()) status_ = CheckLengths({name, given.lengths});
  if (status_.ok()) status_ = CheckType(name, given.type, rules);
  if (status_.ok()) {
    status_ = TensorBuilder::Build(name, given.type, given.lengths,
                                   given.layout, is_written, tensor);
  }
  if (status_.ok()) {
    status_ = CheckPointer(Region::Of(name, tensor, given.data));
  }
  if (!status_.ok()) return {};
  const std::optional<PerDimension> strides =
      StridesOver(tensor, frame.lengths, rules);
  if (!strides.has_value()) {
    status_ = Invalid(name, " is ", absl::StrJoin(given.lengths, "x"), ", but ",
                      frame.name, " is ", absl::StrJoin(frame.lengths, "x"));
    return {};
  }
  const Operand operand = {const_cast<void*>(given.data), given.type, *strides};
  entries_.push_back({name, tensor, operand, is_written});
  return operand;
}

Operand TensorList::Read(std::string_view name, const InputTensor& tensor,
                         const Frame& frame, Rules rules) {
  return Add(name, tensor, frame, rules, /*is_written=*/false);
}

Operand TensorList::Write(std::string_view name, const OutputTensor& tensor,
                          const Frame& frame, Rules rules) {
  Operand operand = Add(name, tensor, frame, rules, /*is_written=*/true);
  operand.alpha = tensor.alpha;
  operand.beta = tensor.beta;
  if ((rules & kIndexes) != 0 && operand.blends()) {
    Update(Invalid(name, " must have an alpha of 1 and a beta of 0"));
  }
  return operand;
}

void TensorList::CheckRange(const Operand& indexes, int64_t positions) {
  if (!indexes.exists() || positions - 1 <= MostOf(indexes.type)) return;
  Update(Invalid("the indexes are ", Name(indexes.type),
                 ", which cannot count ", positions, " positions"));
}

absl::Status TensorList::CheckOverlaps(const Operand* in_place) const {
  if (!status_.ok()) return status_;
  const auto region = [](const Entry& entry) {
    return Region::Of(entry.name, entry.tensor, entry.operand.data);
  };
  for (const Entry& output : entries_) {
    for (const Entry& other : entries_) {
      if (!output.is_written || &other == &output ||
          !SurelyOverlap(region(output), region(other))) {
        continue;
      }
      if (other.is_written || in_place == nullptr ||
          output.operand.data != in_place->data ||
          other.operand.data != in_place->data) {
        return Invalid(output.name, " overlaps ", other.name);
      }
      // Each element must be read from just where it will be written.
      const bool are_as_wide =
          SizeOf(other.operand.type) == SizeOf(output.operand.type);
      if (!are_as_wide || other.operand.strides != output.operand.strides) {
        return Invalid(other.name, " is at the address of ", output.name,
                       ", but has another ",
                       are_as_wide ? "layout" : "element size");
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace kiln::internal

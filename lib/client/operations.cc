#include "lib/client/operations.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "kernels/check.h"
#include "kiln/data_type.h"
#include "kiln/fusion.h"
#include "kiln/internal/type_table.h"
#include "lib/ops/pointwise.h"

namespace kiln::client {
namespace {

template <typename... Parts>
absl::Status Invalid(const Parts&... parts) {
  return absl::InvalidArgumentError(absl::StrCat(parts...));
}

// "fp32, fp16 or bf16".
std::string ListFloatTypes() {
  std::string list;
  for (const internal::TypeInfo& info : internal::kTypes) {
    if (!internal::IsFloat(info.type)) continue;
    absl::StrAppend(&list, list.empty() ? "" : ", ", info.name);
  }
  return list.replace(list.rfind(','), 1, " or");
}

std::string LengthsText(const Operand& operand) {
  return absl::StrJoin(std::span(operand.lengths).first(operand.rank), "x");
}

absl::Status CheckAligned(std::string_view name, DataType type,
                          const void* data) {
  if (reinterpret_cast<uintptr_t>(data) % internal::SizeOf(type) == 0) {
    return absl::OkStatus();
  }
  return Invalid(name, " is not aligned to its elements");
}

// Two threads must never write one element. So, from the smallest stride up,
// each must reach past all that the smaller ones span. With lengths 2x3, the
// strides 3,1 pass. The strides 2,1 do not: the places (0,2) and (1,0) are both
// at offset 2.
absl::Status CheckDistinctElements(const Operand& output) {
  PerDimension lengths = output.lengths;
  PerDimension strides = output.strides;
  internal::MergeDimensions(lengths, std::array{&strides});
  int64_t span = 1;
  for (size_t i = lengths.size(); i-- > 0;) {
    if (lengths[i] <= 1) break;
    if (strides[i] < span) {
      return Invalid("the dimensions of ", output.name, " overlap");
    }
    span += (lengths[i] - 1) * strides[i];
  }
  return absl::OkStatus();
}

// The strides with which `input` is read at each place of `output`. They are 0
// along a dimension where it repeats.
absl::StatusOr<PerDimension> StridesOver(const Operand& input,
                                         const Operand& output,
                                         bool may_repeat) {
  if (absl::Status status = CheckElements(input); !status.ok()) return status;
  if (*input.type != *output.type) {
    return Invalid(input.name, " and ", output.name, " differ in type");
  }
  PerDimension strides = {};
  bool has_same_layout = input.rank == output.rank;
  for (size_t i = 0; i < strides.size(); ++i) {
    const int64_t length = input.lengths[i];
    if (length != output.lengths[i] && (length != 1 || !may_repeat)) {
      return Invalid(input.name, " is ", LengthsText(input), ", but ",
                     output.name, " is ", LengthsText(output));
    }
    if (length > 1) strides[i] = input.strides[i];
    if (output.lengths[i] > 1 && strides[i] != output.strides[i]) {
      has_same_layout = false;
    }
  }
  // In place, each element must be read from just where it will be written.
  if (input.data == output.data && !has_same_layout) {
    return Invalid(input.name, " is at the address of ", output.name,
                   ", but has another layout");
  }
  return strides;
}

}  // namespace

absl::Status CheckElements(const Operand& operand) {
  KILN_DCHECK(operand.rank <= operand.lengths.size());
  if (!operand.type.ok()) return operand.type.status();
  KILN_DCHECK(internal::IsKnown(*operand.type));
  if (!internal::IsFloat(*operand.type)) {
    return absl::UnimplementedError(
        absl::StrCat(operand.name, " is ", internal::Name(*operand.type),
                     "; it must be ", ListFloatTypes()));
  }
  return CheckAligned(operand.name, *operand.type, operand.data);
}

absl::StatusOr<Operation> MakePointwise(const Operand& a, const Operand* b,
                                        const Fusion& fusion,
                                        const Operand& out, float alpha,
                                        float beta) {
  KILN_DCHECK(fusion.residual == nullptr && fusion.bias == nullptr);
  absl::Status status = CheckElements(out);
  if (status.ok()) status = CheckDistinctElements(out);
  if (!status.ok()) return status;
  const absl::StatusOr<PerDimension> a_strides =
      StridesOver(a, out, /*may_repeat=*/false);
  if (!a_strides.ok()) return a_strides.status();

  internal::Pointwise pass = {.type = *out.type,
                              .lengths = out.lengths,
                              .a = a.data,
                              .a_strides = *a_strides,
                              .fusion = fusion,
                              .b_strides = {},
                              .out = const_cast<void*>(out.data),
                              .out_strides = out.strides,
                              .alpha = alpha,
                              .beta = beta};
  if (b != nullptr) {
    const absl::StatusOr<PerDimension> b_strides =
        StridesOver(*b, out, /*may_repeat=*/true);
    if (!b_strides.ok()) return b_strides.status();
    pass.fusion.residual = b->data;
    pass.b_strides = *b_strides;
  }
  return Operation(pass);
}

absl::StatusOr<Operation> MakeBiasGradient(const Operand& dy, void* db,
                                           float alpha, float beta) {
  absl::Status status = CheckElements(dy);
  if (status.ok()) status = CheckAligned("db", *dy.type, db);
  if (!status.ok()) return status;
  return Operation(internal::ChannelSum{*dy.type, dy.lengths, dy.data,
                                        dy.strides, db, alpha, beta});
}

}  // namespace kiln::client

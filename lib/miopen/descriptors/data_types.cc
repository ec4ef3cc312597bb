#include "lib/miopen/descriptors/data_types.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "kiln/data_type.h"
#include "kiln/internal/type_table.h"
#include "miopen/miopen.h"

namespace kiln::c_api {
namespace {

struct SharedType {
  miopenDataType_t miopen;
  DataType kiln;
};

constexpr SharedType kSharedTypes[] = {
    {miopenFloat, DataType::kFp32},    {miopenHalf, DataType::kFp16},
    {miopenBFloat16, DataType::kBf16}, {miopenInt8, DataType::kInt8},
    {miopenInt32, DataType::kInt32},
};

// A descriptor can hold these and give its size, but no call runs on one.
struct LackingType {
  miopenDataType_t miopen;
  int bytes;
};

constexpr LackingType kLackingTypes[] = {
    {miopenDouble, 8}, {miopenFloat8, 1}, {miopenBFloat8, 1}, {miopenInt64, 8}};

constexpr const SharedType* FindOutput(DataType type) {
  return std::ranges::find(kSharedTypes, internal::OutputType(type),
                           &SharedType::kiln);
}

static_assert(std::ranges::all_of(kSharedTypes,
                                  [](const SharedType& type) {
                                    return FindOutput(type.kiln) !=
                                           std::ranges::end(kSharedTypes);
                                  }),
              "each type's output type needs a row too");

}  // namespace

std::optional<DataType> KilnTypeOf(int64_t miopen_type) {
  for (const SharedType& type : kSharedTypes) {
    if (type.miopen == miopen_type) return type.kiln;
  }
  return std::nullopt;
}

int64_t ElementBytes(int64_t miopen_type) {
  if (const std::optional<DataType> type = KilnTypeOf(miopen_type)) {
    return internal::SizeOf(*type);
  }
  for (const LackingType& type : kLackingTypes) {
    if (type.miopen == miopen_type) return type.bytes;
  }
  return 0;
}

int64_t OutputTypeOf(int64_t miopen_type) {
  const std::optional<DataType> type = KilnTypeOf(miopen_type);
  return type.has_value() ? int64_t{FindOutput(*type)->miopen} : miopen_type;
}

}  // namespace kiln::c_api
